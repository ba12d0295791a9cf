// Package webhook validates Backups.
package webhook

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	storagev1 "example.com/backup/api/v1"
)

// +kubebuilder:webhook:path=/validate-storage-example-com-v1-backup,mutating=false,failurePolicy=fail,sideEffects=None,groups=storage.example.com,resources=backups,verbs=create;update,versions=v1,name=vbackup.storage.example.com,admissionReviewVersions=v1

// BackupValidator rejects a Backup whose schedule is not a cron expression.
type BackupValidator struct{}

// SetupWithManager serves the webhook.
func (v BackupValidator) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewWebhookManagedBy(mgr, &storagev1.Backup{}).WithValidator(v).Complete()
}

// ValidateCreate checks a new Backup.
func (BackupValidator) ValidateCreate(_ context.Context, backup *storagev1.Backup) (admission.Warnings, error) {
	return nil, validateSchedule(backup)
}

// ValidateUpdate checks a changed Backup.
func (BackupValidator) ValidateUpdate(_ context.Context, _, backup *storagev1.Backup) (admission.Warnings, error) {
	return nil, validateSchedule(backup)
}

// ValidateDelete allows every deletion.
func (BackupValidator) ValidateDelete(context.Context, *storagev1.Backup) (admission.Warnings, error) {
	return nil, nil
}

func validateSchedule(backup *storagev1.Backup) error {
	if len(strings.Fields(backup.Spec.Schedule)) == 5 {
		return nil
	}
	invalid := field.Invalid(field.NewPath("spec", "schedule"), backup.Spec.Schedule, "must have five fields, as in 0 3 * * *")
	return apierrors.NewInvalid(storagev1.GroupVersion.WithKind("Backup").GroupKind(), backup.Name, field.ErrorList{invalid})
}
