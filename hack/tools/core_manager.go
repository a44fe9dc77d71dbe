package tools

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
)

// generateCoreModule copies module and the main.go of Cluster API's core manager into dir. It patches the webhook
// server to listen on the loopback interface only, because the core manager has no flag for that.
func generateCoreModule(ctx context.Context, module, dir string) error {
	sourceDir, err := downloadModule(ctx, module, clusterAPIModule)
	if err != nil {
		return err
	}
	const webhookOptions = "webhook.Options{"
	mainSource, err := os.ReadFile(filepath.Join(sourceDir, "core", "main.go"))
	if err != nil {
		return errors.WithStack(err)
	}
	if bytes.Count(mainSource, []byte(webhookOptions)) != 1 {
		return errors.Errorf("the core manager's main.go does not contain exactly one occurrence of %q", webhookOptions)
	}
	mainSource = bytes.Replace(mainSource, []byte(webhookOptions), []byte(webhookOptions+`Host: "127.0.0.1",`), 1)
	if err := os.WriteFile(filepath.Join(dir, "main.go"), mainSource, 0o600); err != nil {
		return errors.WithStack(err)
	}
	if err := os.CopyFS(dir, os.DirFS(module)); err != nil {
		return errors.WithStack(err)
	}
	// Only a module under Cluster API's path may import its internal packages.
	_, err = runGoCommand(ctx, dir, "mod", "edit", "-module", clusterAPIModule+"/loopback")
	return err
}
