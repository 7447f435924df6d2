package localcluster

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Edit reads the object, changes it and writes it back, again if a controller wrote in between.
func Edit[Object client.Object](ctx context.Context, c *Cluster, object Object, change func(Object)) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 100, Duration: 10 * time.Millisecond}, func() error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		change(object)
		return c.Client.Update(ctx, object)
	})
}
