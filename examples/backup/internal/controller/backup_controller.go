// Package controller keeps a CronJob for each Backup.
package controller

import (
	"context"
	"path"
	"strconv"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "example.com/backup/api/v1"
)

// BackupReconciler reconciles Backups.
type BackupReconciler struct {
	client.Client
	// Image is the image of the program that copies the volumes.
	Image string
}

// SetupWithManager starts the controller.
func (r *BackupReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&storagev1.Backup{}).Owns(&batchv1.CronJob{}).Complete(r)
}

// +kubebuilder:rbac:groups=storage.example.com,resources=backups,verbs=get;list;watch
// +kubebuilder:rbac:groups=storage.example.com,resources=backups/status;backups/finalizers,verbs=update
// +kubebuilder:rbac:groups=batch,resources=cronjobs,verbs=get;list;watch;create;update;delete

// Reconcile creates or updates the CronJob of a Backup.
func (r *BackupReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	backup := &storagev1.Backup{}
	if err := r.Get(ctx, req.NamespacedName, backup); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}

	job := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: backup.Namespace, Name: backup.Name}}
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, job, func() error {
		job.Spec.Schedule = backup.Spec.Schedule
		job.Spec.JobTemplate.Spec.Template.Spec = r.podFor(backup.Spec)
		return ctrl.SetControllerReference(backup, job, r.Scheme())
	})
	if err != nil {
		return ctrl.Result{}, err
	}

	if backup.Status == nil {
		backup.Status = &storagev1.BackupStatus{}
	}
	meta.SetStatusCondition(&backup.Status.Conditions, metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Scheduled"})
	return ctrl.Result{}, r.Status().Update(ctx, backup)
}

func (r *BackupReconciler) podFor(spec storagev1.BackupSpec) corev1.PodSpec {
	pod := corev1.PodSpec{RestartPolicy: corev1.RestartPolicyOnFailure}
	copier := corev1.Container{Name: "copy", Image: r.Image, Args: []string{"--mode=" + spec.Mode, "--keep=" + strconv.Itoa(int(spec.Keep))}}
	for _, volume := range spec.Volumes {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: volume.Name, ReadOnly: true}
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volume.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
		copier.VolumeMounts = append(copier.VolumeMounts, corev1.VolumeMount{Name: volume.Name, MountPath: path.Join("/volumes", volume.Name)})
	}
	pod.Containers = []corev1.Container{copier}
	return pod
}
