package awssim

import (
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// mirror answers DescribeInstances from moto's earlier descriptions. moto takes several seconds over 500 instances,
// during which it serves nobody, and that would be most of what a benchmark measures.
type mirror struct {
	instances map[string]*element
	// changed are the instances that a call has named since they were described.
	changed         []string
	lastReservation string
}

// MirrorInstances speeds up DescribeInstances until stop is called. Meanwhile an instance may change only by a call that names it.
func (s *Sim) MirrorInstances() (stop func()) {
	set := func(m *mirror) {
		s.serving.Lock()
		defer s.serving.Unlock()
		s.mirror = m
	}
	set(&mirror{instances: map[string]*element{}})
	return func() { set(nil) }
}

func (m *mirror) note(call Call) {
	if m != nil {
		m.changed = slices.Concat(m.changed, call.InstanceIDs(), call.list("ResourceId"))
	}
}

// catchUp describes the new instances, which are in later reservations, and those that have changed.
func (s *Sim) catchUp(call Call) {
	m := s.mirror
	store := func(params ...string) (lastReservation string) {
		for _, reservation := range s.ask(call, "DescribeInstances", params...).find("reservationSet").Children {
			lastReservation = reservation.text("reservationId")
			for _, instance := range reservation.find("instancesSet").Children {
				m.instances[instance.text("instanceId")] = instance
			}
		}
		return lastReservation
	}
	var named []string
	for _, id := range slices.Compact(slices.Sorted(slices.Values(m.changed))) {
		if m.instances[id] != nil {
			named = append(named, fmt.Sprint("InstanceId.", len(named)/2+1), id)
		}
	}
	if len(named) > 0 {
		store(named...)
	}
	m.changed = nil
	after := []string{"MaxResults", "100000"}
	if m.lastReservation != "" {
		after = append(after, "NextToken", m.lastReservation)
	}
	if last := store(after...); last != "" {
		m.lastReservation = last
	}
}

// describeInstances leaves to moto a question that is not by tags and state alone.
func (s *Sim) describeInstances(call Call) Reply {
	filters := map[string][]string{}
	for i := 1; call.Params.Has(fmt.Sprintf("Filter.%d.Name", i)); i++ {
		filters[call.Params.Get(fmt.Sprintf("Filter.%d.Name", i))] = call.list(fmt.Sprintf("Filter.%d.Value", i))
	}
	unknown := func(name string) bool { return !strings.HasPrefix(name, "tag") && name != "instance-state-name" }
	if s.mirror == nil || len(call.InstanceIDs()) > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(filters)), unknown) {
		return s.forward(call)
	}
	s.catchUp(call)
	root := &element{XMLName: xml.Name{Local: "DescribeInstancesResponse"}}
	found := root.child("reservationSet").child("item").child("instancesSet")
	for _, id := range slices.Sorted(maps.Keys(s.mirror.instances)) {
		if instance := s.mirror.instances[id]; matches(instance, filters) {
			found.Children = append(found.Children, instance)
		}
	}
	body, _ := xml.Marshal(root) // It was parsed from XML.
	return Reply{http.StatusOK, body}
}

func matches(instance *element, filters map[string][]string) bool {
	has := map[string][]string{"instance-state-name": {instance.find("instanceState").text("name")}}
	for _, tag := range instance.find("tagSet").Children {
		has["tag-key"], has["tag:"+tag.text("key")] = append(has["tag-key"], tag.text("key")), []string{tag.text("value")}
	}
	for name, wanted := range filters {
		if !slices.ContainsFunc(has[name], func(value string) bool { return slices.Contains(wanted, value) }) {
			return false
		}
	}
	return true
}
