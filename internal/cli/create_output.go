package cli

import (
	"io"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/capi-resourceset/resourceset/internal/management"
)

// printUpdates prints the action for each object or, with -o, the objects in a form that kubectl apply accepts.
func (c *createCommand) printUpdates(updates []*objectUpdate) error {
	scheme, err := management.NewScheme()
	if err != nil {
		return err
	}
	var objects []client.Object
	for _, update := range updates {
		object := update.object
		objects = append(objects, object)
		// The client clears the kind of an object that it has written.
		kind, err := apiutil.GVKForObject(object, scheme)
		if err != nil {
			return errors.WithStack(err)
		}
		object.GetObjectKind().SetGroupVersionKind(kind)
		object.SetManagedFields(nil)
		if !c.output.isStructured() {
			c.app.out.printf(plain, "%s/%s %s", kind.Kind, object.GetName(), update.action)
		}
	}
	switch c.output.flag.value {
	case "json":
		return writeStructured(c.app.streams.Out, c.output, struct {
			APIVersion string          `json:"apiVersion"`
			Kind       string          `json:"kind"`
			Items      []client.Object `json:"items"`
		}{"v1", "List", objects})
	case "yaml":
		for _, object := range objects {
			_, _ = io.WriteString(c.app.streams.Out, "---\n") // If this write fails, the next one returns the error.
			if err := writeStructured(c.app.streams.Out, c.output, object); err != nil {
				return err
			}
		}
	}
	return nil
}
