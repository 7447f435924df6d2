package cluster

import (
	"context"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
)

// CoreClient returns a client for what is not an object, such as a log. A typed one would link all of its kinds' code.
func CoreClient(config *rest.Config) (rest.Interface, error) {
	config = rest.CopyConfig(config)
	config.NegotiatedSerializer = serializer.NewCodecFactory(Scheme).WithoutConversion()
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	return rest.RESTClientFor(config)
}

// ReadLog returns a part of the log of a running pod's first container.
func ReadLog(ctx context.Context, core rest.Interface, pod *corev1.Pod, part corev1.PodLogOptions) (string, error) {
	part.Container = pod.Status.ContainerStatuses[0].Name
	stream, err := core.Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("log").
		VersionedParams(&part, runtime.NewParameterCodec(Scheme)).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	var log strings.Builder
	_, err = io.Copy(&log, stream)
	return log.String(), err
}

// Running reports whether the pod's first container runs.
func Running(pod *corev1.Pod) bool {
	return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil
}
