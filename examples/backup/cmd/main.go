// The manager runs the controller and the webhook of the Backup API.
package main

import (
	"errors"
	"flag"
	"log"
	"log/slog"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"

	storagev1 "example.com/backup/api/v1"
	"example.com/backup/internal/controller"
	"example.com/backup/internal/webhook"
)

func main() {
	image := flag.String("copy-image", "", "the image of the program that copies the volumes")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(*image); err != nil {
		log.Fatal(err)
	}
}

func run(image string) error {
	scheme := runtime.NewScheme()
	if err := errors.Join(batchv1.AddToScheme(scheme), storagev1.AddToScheme(scheme)); err != nil {
		return err
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{Scheme: scheme})
	if err != nil {
		return err
	}
	reconciler := &controller.BackupReconciler{Client: mgr.GetClient(), Image: image}
	if err := errors.Join(reconciler.SetupWithManager(mgr), webhook.BackupValidator{}.SetupWithManager(mgr)); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
