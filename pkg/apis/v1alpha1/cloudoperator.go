package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CloudOperator holds the operator's optional settings. Its status is the ClusterOperator cloud-controller-manager.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name=State,type=string,JSONPath=`.spec.managementState`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'cluster'",message="there is one CloudOperator: name it cluster"
type CloudOperator struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec CloudOperatorSpec `json:"spec,omitempty"`
}

// CloudOperatorSpec is the settings of the operator and its operands.
type CloudOperatorSpec struct {
	// ManagementState Unmanaged stops all changes to the cluster and the cloud, and blocks upgrades.
	// +kubebuilder:default=Managed
	ManagementState ManagementState `json:"managementState,omitempty"`

	// LogLevel is the verbosity of the operands.
	LogLevel LogLevel `json:"logLevel,omitempty"`

	// OperatorLogLevel is the verbosity of the operator.
	OperatorLogLevel LogLevel `json:"operatorLogLevel,omitempty"`

	// CloudControllerManager tunes the cloud-controller-manager's Deployment.
	// +optional
	CloudControllerManager CloudControllerManagerSettings `json:"cloudControllerManager,omitzero"`

	// Autoscaler tunes the cluster-autoscaler, which runs while some NodeGroup has a maxSize above its minSize.
	// +optional
	Autoscaler AutoscalerSettings `json:"autoscaler,omitzero"`
}

// CloudControllerManagerSettings tunes the cloud-controller-manager's Deployment.
type CloudControllerManagerSettings struct {
	// Resources replaces the container's default requests.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// ExtraArgs are flags in the form --name or --name=value. One replaces the operator's flag of the same name.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=4096
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^--?[a-zA-Z][a-zA-Z0-9_-]*($|=)')",message="write each argument as --name or --name=value"
	// +kubebuilder:validation:items:XValidation:rule="!self.matches('^--(cloud[-_]provider|cloud[-_]config|kubeconfig|leader[-_]elect)($|=)')",message="the operator sets this flag: remove it"
	// +listType=atomic
	// +optional
	ExtraArgs []string `json:"extraArgs,omitempty"`
}

// ManagementState says whether the operator may change anything.
// +kubebuilder:validation:Enum=Managed;Unmanaged
type ManagementState string

// The management states.
const (
	Managed   ManagementState = "Managed"
	Unmanaged ManagementState = "Unmanaged"
)

// LogLevel is a verbosity, named as in OpenShift's other operators.
// +kubebuilder:validation:Enum=Normal;Debug;Trace;TraceAll
type LogLevel string

// The log levels.
const (
	Normal   LogLevel = "Normal"
	Debug    LogLevel = "Debug"
	Trace    LogLevel = "Trace"
	TraceAll LogLevel = "TraceAll"
)

// Verbosity returns the level as a -v value, given the program's normal one.
func (l LogLevel) Verbosity(normal int) int {
	switch l {
	case Debug:
		return max(normal, 4)
	case Trace:
		return max(normal, 6)
	case TraceAll:
		return max(normal, 8)
	default:
		return normal
	}
}

// CloudOperatorList is a list of CloudOperators.
//
// +kubebuilder:object:root=true
type CloudOperatorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CloudOperator `json:"items"`
}
