// Package v1 is an API with faults, for crdlint to find and repair.
// +groupName=hooks.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Trigger creates an object when an event arrives.
// +kubebuilder:object:root=true
type Trigger struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec TriggerSpec `json:"spec"`
}

// TriggerSpec says which events to wait for, and what to create.
type TriggerSpec struct {
	// +listType=events
	Events []string `json:"events"`

	RetryFactor float64 `json:"retryFactor,omitempty"`

	Object *unstructured.Unstructured `json:"object,omitempty"`
}
