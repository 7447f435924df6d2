package apply

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// serverDefaults is what the API server puts into a field that our templates leave out, by field name.
// One that is missing here costs one needless write each time the operator starts.
var serverDefaults = map[string]any{
	"revisionHistoryLimit": int64(10), "progressDeadlineSeconds": int64(600), "maxSurge": int64(0),
	"dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "schedulerName": "default-scheduler",
	"terminationGracePeriodSeconds": int64(30), "securityContext": map[string]any{},
	"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
	"defaultMode": int64(0o644), "expirationSeconds": int64(3600), "type": "", "apiVersion": "v1",
	"timeoutSeconds": int64(1), "periodSeconds": int64(10), "successThreshold": int64(1), "failureThreshold": int64(3), "scheme": "HTTP",
	"protocol": "TCP", "sessionAffinity": "None", "internalTrafficPolicy": "Cluster",
	"apiGroup": "rbac.authorization.k8s.io", "failurePolicy": "Fail", "matchPolicy": "Equivalent", "scope": "*",
	"namespaceSelector": map[string]any{}, "objectSelector": map[string]any{},
}

// differences returns the paths of the fields that an update to merged would change.
// It returns no values, since they may be secret.
func differences(merged, live client.Object) ([]string, error) {
	want, wantErr := runtime.DefaultUnstructuredConverter.ToUnstructured(merged)
	have, haveErr := runtime.DefaultUnstructuredConverter.ToUnstructured(live)
	if err := errors.Join(wantErr, haveErr); err != nil {
		return nil, err
	}
	for _, field := range []string{"apiVersion", "kind", "status"} {
		delete(want, field)
		delete(have, field)
	}
	return appendDifferences(nil, "", want, have), nil
}

func appendDifferences(paths []string, path string, want, have any) []string {
	switch want := want.(type) {
	case map[string]any:
		if have, ok := have.(map[string]any); ok {
			fields := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(have))
			slices.Sort(fields)
			for _, field := range slices.Compact(fields) {
				if _, wanted := want[field]; wanted || !isDefault(path, field, have) {
					paths = appendDifferences(paths, path+"."+field, want[field], have[field])
				}
			}
			return paths
		}
	case []any:
		if have, ok := have.([]any); ok && len(have) == len(want) {
			for i := range want {
				paths = appendDifferences(paths, fmt.Sprintf("%s[%d]", path, i), want[i], have[i])
			}
			return paths
		}
	default:
		if reflect.DeepEqual(want, have) {
			return paths
		}
	}
	return append(paths, path)
}

func isDefault(path, field string, parent map[string]any) bool {
	if path == ".data" {
		return false // These are a ConfigMap's keys, not fields.
	}
	if field == "serviceAccount" {
		return parent[field] == parent["serviceAccountName"]
	}
	value, known := serverDefaults[field]
	return known && reflect.DeepEqual(value, parent[field])
}
