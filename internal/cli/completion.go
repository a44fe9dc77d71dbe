package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	upstreamv1 "sigs.k8s.io/cluster-api/api/addons/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
)

// addCompletions registers shell completion for cmd and its subcommands.
// It ignores registration errors, which only mean that a command does not have the flag.
func (a *app) addCompletions(cmd *cobra.Command) {
	if !cmd.HasParent() {
		_ = cmd.RegisterFlagCompletionFunc("namespace", a.completeObjectNames(schema.GroupVersionKind{Version: "v1", Kind: "NamespaceList"}))
		_ = cmd.RegisterFlagCompletionFunc("context", a.completeContexts)
	}
	_ = cmd.RegisterFlagCompletionFunc("cluster", a.completeObjectNames(clusterv1.GroupVersion.WithKind("ClusterList")))
	switch {
	case strings.Contains(cmd.Use, "SET"):
		cmd.ValidArgsFunction = a.completeObjectNames(addonsv1.GroupVersion.WithKind("ResourceSetList"))
	case cmd.Name() == "migrate":
		cmd.ValidArgsFunction = a.completeObjectNames(upstreamv1.GroupVersion.WithKind("ClusterResourceSetList"))
	case cmd.Args != nil:
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, child := range cmd.Commands() {
		a.addCompletions(child)
	}
}

// completeObjectNames returns a function that completes the names of the objects in a list of the given kind.
// On an error it returns no names, because a shell cannot show the error.
func (a *app) completeObjectNames(kind schema.GroupVersionKind) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(kind)
		if m, err := a.newManagementClient(); err == nil && m.List(ctx, list, client.InNamespace(m.namespace)) == nil {
			for _, item := range list.Items {
				if strings.HasPrefix(item.Name, prefix) {
					names = append(names, item.Name)
				}
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := a.configFlags.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
