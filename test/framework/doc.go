// Package framework runs real Kubernetes API servers and the manager on 127.0.0.1, for tests, the demo and the benchmark.
// Go is the only prerequisite: the server binaries are built on first use. The examples omit error handling.
//
//	env, err := framework.Start(ctx, framework.Options{Workloads: 2})
//	defer env.Close()
//	manager, err := env.Management.StartManager(ctx, framework.ManagerOptions{})
//
//	link, err := env.Workloads[0].NewLink(50 * time.Millisecond)
//	cluster := framework.NewCluster("default", "one", map[string]string{"cni": "calico"})
//	err = env.Management.AddCluster(ctx, cluster, link)
//
//	bundle, err := framework.LoadBundle("default", "calico", "path/to/calico")
//	err = env.Management.Apply(ctx, bundle.Objects()...)
//	set := &addonsv1.ResourceSet{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "calico"}}
//	set.Spec.ClusterSelector.MatchLabels = cluster.Labels
//	set.Spec.Resources = bundle.Sources()
//	err = env.Management.Client.Create(ctx, set)
//
//	writes := link.Requests().Writes() // The manager's writes. env.Workloads[0].Client bypasses the link.
//
// An [Environment] owns one etcd, which all of its servers share. A [Server] is a kube-apiserver, with an optional
// kube-controller-manager. No pods run. Starting a Server takes seconds of CPU time and creating a [Link] takes almost
// none, so share servers between tests where possible.
//
// A [Link] is a proxy that simulates the network between a client and a server. It adds latency, logs requests and
// injects faults:
//
//	link.Disconnect()   // Open connections are closed, and new ones are refused.
//	link.Hang()         // Connections stay open, but no data is forwarded.
//	err = link.Resume() // Reverts both.
//	link.SetHook(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
//		switch r.Method {
//		case http.MethodPatch:
//			framework.RespondWithError(w, http.StatusTooManyRequests, "too many requests")
//		case http.MethodDelete:
//			framework.DropResponse(r, forward)
//		default:
//			forward.ServeHTTP(w, r)
//		}
//	})
//
// [Environment.Close] stops every process and link of the environment. They are also stopped if the process that called
// [Start] exits. Set RESOURCESET_MANAGER to the path of a manager binary to run it instead of the checkout's main.go.
package framework
