package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Backup copies volumes on a schedule.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Schedule,type=string,JSONPath=".spec.schedule"
type Backup struct {
	metav1.TypeMeta `json:",inline"`

	// metadata is the standard object metadata.
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec says what to copy, and when.
	// +required
	Spec BackupSpec `json:"spec,omitzero"`

	// status says how the last copy went.
	// +optional
	Status *BackupStatus `json:"status,omitempty"`
}

// BackupList is a list of Backups.
// +kubebuilder:object:root=true
type BackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Backup `json:"items"`
}

// BackupSpec says what to copy, and when.
// +kubebuilder:validation:XValidation:rule="self.mode != 'Incremental' || self.keep >= 2",message="incremental backups must keep at least 2 copies",fieldPath=".keep"
type BackupSpec struct {
	// schedule is a cron expression.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=100
	Schedule string `json:"schedule,omitempty"`

	// mode says whether a copy holds everything, or only what has changed.
	// +optional
	// +kubebuilder:default=Full
	// +kubebuilder:validation:Enum=Full;Incremental
	Mode string `json:"mode,omitempty"`

	// keep is how many copies to keep.
	// +optional
	// +kubebuilder:default=7
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=365
	Keep int32 `json:"keep,omitempty"`

	// volumes are the volumes to copy.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	Volumes []Volume `json:"volumes,omitempty"`
}

// Volume is one volume to copy.
type Volume struct {
	// name is the name of a PersistentVolumeClaim.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`
}

// BackupStatus says how the last copy went.
type BackupStatus struct {
	// conditions holds the Ready condition.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=8
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
