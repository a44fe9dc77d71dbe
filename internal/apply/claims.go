package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/capi-resourceset/resourceset/internal/changeset"
	"github.com/capi-resourceset/resourceset/internal/manifest"
	"github.com/capi-resourceset/resourceset/internal/remote"
)

var claimErrorPattern = regexp.MustCompile(`provided (?:IP|port) is already allocated|is already marked as default`)

// claim is a value that only one object in a cluster can have: a Service's address, or being the default PriorityClass.
type claim struct {
	description string
	path        string
}

// claimant has the fields of a Service and a PriorityClass that make claims.
type claimant struct {
	Metadata      metav1.ObjectMeta  `json:"metadata"`
	Spec          corev1.ServiceSpec `json:"spec"`
	GlobalDefault bool               `json:"globalDefault"`
}

func isClaimError(err error) bool { return claimErrorPattern.MatchString(err.Error()) }

// decodeClaims returns the key and the claims of an object that has the kind of key.
func decodeClaims(key manifest.Key, body []byte) (manifest.Key, []claim, error) {
	var object claimant
	if kind := key.GroupKind().String(); kind != "Service" && kind != "PriorityClass.scheduling.k8s.io" {
		return key, nil, nil
	}
	if err := json.Unmarshal(body, &object); err != nil {
		return key, nil, errors.WithStack(err)
	}
	var claims []claim
	if object.GlobalDefault {
		claims = append(claims, claim{"globalDefault", ".globalDefault"})
	}
	for _, address := range append(object.Spec.ClusterIPs, object.Spec.ClusterIP) {
		if address != "" && address != corev1.ClusterIPNone {
			claims = append(claims, claim{"clusterIP " + address, ".spec.clusterIP"}, claim{"clusterIP " + address, ".spec.clusterIPs"})
		}
	}
	addPort := func(port int32, path string) {
		if port != 0 {
			claims = append(claims, claim{fmt.Sprint("nodePort ", port), path})
		}
	}
	addPort(object.Spec.HealthCheckNodePort, ".spec.healthCheckNodePort")
	for i, port := range object.Spec.Ports {
		addPort(port.NodePort, fmt.Sprintf(".spec.ports[%d].nodePort", i))
	}
	key.Namespace, key.Name = object.Metadata.Namespace, object.Metadata.Name
	return key, claims, nil
}

// findContestedClaims returns the key of the object in holderBody, and the manifest's claims that it also makes.
func (op *writeOperation) findContestedClaims(holderBody []byte) (manifest.Key, []claim, error) {
	_, desired, desiredErr := decodeClaims(op.write.Key, op.write.Object.Encode(manifest.EncodeOptions{}))
	holder, held, holderErr := decodeClaims(op.write.Key, holderBody)
	return holder, slices.DeleteFunc(desired, func(c claim) bool {
		return !slices.ContainsFunc(held, func(other claim) bool { return other.description == c.description })
	}), cmp.Or(desiredErr, holderErr)
}

func removeClaims(object *manifest.Object, claims []claim) *manifest.Object {
	for _, c := range claims {
		if reduced, found := object.WithoutField(c.path); found {
			object = reduced
		}
	}
	return object
}

// explainClaimError returns an error that names the objects which hold the manifest's claims. Its Holders are set if
// the server accepts the manifest without those claims.
func (op *writeOperation) explainClaimError(ctx context.Context, apiErr error) error {
	var holders []manifest.Key
	var messages []string
	unclaimed := op.write
	err := op.applier.Conn.ListObjects(ctx, remote.Request{Path: op.write.Resource.Path("", "")}, func(item []byte) error {
		holder, claims, err := op.findContestedClaims(item)
		if holder != op.write.Key && len(claims) > 0 {
			holders, unclaimed.Object = append(holders, holder), removeClaims(unclaimed.Object, claims)
			for _, c := range claims {
				messages = append(messages, op.write.Object.Redact(c.description)+" is held by "+holder.String())
			}
		}
		return err
	})
	if err != nil || len(holders) == 0 || op.isClaimProbe {
		// An allocator can lag behind the deletion of a holder.
		return newApplyError(changeset.Transient, "%s", classifyWriteError(op.write, cmp.Or(err, apiErr)).Message)
	}
	applyErr := newApplyError(changeset.Denied, "%s", strings.Join(slices.Compact(messages), ", and "))
	dryRunApplier := *op.applier
	dryRunApplier.DryRun, dryRunApplier.Recreate = true, false
	if _, err := (&writeOperation{applier: &dryRunApplier, write: unclaimed, isClaimProbe: true}).applyObject(ctx); err != nil {
		applyErr.Message += "; the object is also rejected without that: " + classifyWriteError(op.write, err).Message
	} else {
		applyErr.Holders = holders
	}
	return applyErr
}
