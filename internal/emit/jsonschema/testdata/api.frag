// +kubebuilder:subresource:status
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec   WidgetSpec `json:"spec,omitempty"`
	Status Needs      `json:"status,omitempty"`
}

type WidgetSpec struct {
	Needs *Needs `json:"needs,omitempty"`
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:ExclusiveMinimum=true
	// +kubebuilder:validation:Maximum=10
	// +kubebuilder:validation:ExclusiveMaximum=true
	// +kubebuilder:validation:MultipleOf=2
	Even int64 `json:"even,omitempty"`
	Small int32 `json:"small,omitempty"`
	// +kubebuilder:validation:Minimum=0.5
	Ratio float64 `json:"ratio,omitempty"`
	// +kubebuilder:validation:Maximum=-1.5
	Debt float64 `json:"debt,omitempty"`
	Port intstr.IntOrString `json:"port,omitempty"`
	Memory resource.Quantity `json:"memory,omitempty"`
	When metav1.Time `json:"when,omitempty"`
	Data []byte `json:"data,omitempty"`
	// +kubebuilder:validation:Format=duration
	Wait string `json:"wait,omitempty"`
	// +kubebuilder:validation:Enum=a;b
	Mode string `json:"mode,omitempty"`
	// +kubebuilder:validation:MaxLength=3
	// +kubebuilder:validation:Pattern=`(?i)^a`
	Name Name `json:"name,omitempty"`
	// +listType=set
	Tags []string `json:"tags,omitempty"`
	// +kubebuilder:validation:MaxProperties=1
	Labels map[string]string `json:"labels,omitempty"`
	Pair *Pair `json:"pair,omitempty"`
	// +kubebuilder:pruning:PreserveUnknownFields
	Open *Open `json:"open,omitempty"`
	// +kubebuilder:pruning:PreserveUnknownFields
	Opens []Open `json:"opens,omitempty"`
	Any *apiextensionsv1.JSON `json:"any,omitempty"`
	// +kubebuilder:validation:EmbeddedResource
	Embedded *Pair `json:"embedded,omitempty"`
	// +kubebuilder:validation:XValidation:rule="self != 'x'"
	// +kubebuilder:validation:MaxLength=9
	Ruled string `json:"ruled,omitempty"`
}

type Needs struct {
	Plain string `json:"plain"`
	// +kubebuilder:default=1
	Defaulted int32 `json:"defaulted"`
	// +nullable
	Nullable *string `json:"nullable"`
}

// +kubebuilder:validation:MaxLength=5
// +kubebuilder:validation:Pattern=`z$`
type Name string

// +kubebuilder:validation:MinProperties=2
type Pair struct {
	// +kubebuilder:default=1
	A int32 `json:"a,omitempty"`
	B int32 `json:"b,omitempty"`
}

type Open struct {
	Closed *Pair `json:"closed,omitempty"`
}
