package awssim

import (
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Event is a scheduled event, such as instance-retirement.
type Event struct {
	InstanceID, Code, Description string
	At                            time.Time
}

// Schedule announces the event. Nothing else happens to the instance.
func (s *Sim) Schedule(event Event) {
	s.serving.Lock()
	defer s.serving.Unlock()
	s.events = append(s.events, event)
}

// InterruptSpot gives the two minutes' notice for a Spot instance. Nothing else happens to it.
func (s *Sim) InterruptSpot(id string) {
	s.serving.Lock()
	defer s.serving.Unlock()
	s.interrupted[id] = time.Now()
}

// filter returns the values of a call's filter.
func (c Call) filter(name string) []string {
	for i := 1; c.Params.Has(fmt.Sprintf("Filter.%d.Name", i)); i++ {
		if c.Params.Get(fmt.Sprintf("Filter.%d.Name", i)) == name {
			return c.list(fmt.Sprintf("Filter.%d.Value", i))
		}
	}
	return nil
}

func (s *Sim) describeSpotRequests(call Call) Reply {
	var items strings.Builder
	for id, at := range s.interrupted {
		if s.spot[id] && slices.Contains(call.filter("status-code"), "marked-for-termination") {
			fmt.Fprintf(&items, "<item><instanceId>%s</instanceId><status><code>marked-for-termination</code><updateTime>%s</updateTime></status></item>",
				id, at.UTC().Format(time.RFC3339))
		}
	}
	return Reply{http.StatusOK, fmt.Appendf(nil, "<DescribeSpotInstanceRequestsResponse><spotInstanceRequestSet>%s</spotInstanceRequestSet>"+
		"</DescribeSpotInstanceRequestsResponse>", &items)}
}

func (s *Sim) describeEvents(call Call) Reply {
	var items strings.Builder
	for _, event := range s.events {
		if slices.Contains(call.filter("event.code"), event.Code) {
			fmt.Fprintf(&items, "<item><instanceId>%s</instanceId><eventsSet><item><code>%s</code><description>%s</description>"+
				"<notBefore>%s</notBefore></item></eventsSet></item>",
				event.InstanceID, event.Code, html.EscapeString(event.Description), event.At.UTC().Format(time.RFC3339))
		}
	}
	return Reply{http.StatusOK, fmt.Appendf(nil, "<DescribeInstanceStatusResponse><instanceStatusSet>%s</instanceStatusSet>"+
		"</DescribeInstanceStatusResponse>", &items)}
}

// markSpot says which instances are Spot, as moto does not for those of a group.
func (s *Sim) markSpot(reservations *element) {
	for _, reservation := range reservations.Children {
		for _, instance := range reservation.child("instancesSet").Children {
			if s.spot[instance.text("instanceId")] {
				instance.child("instanceLifecycle").Text = "spot"
			}
		}
	}
}
