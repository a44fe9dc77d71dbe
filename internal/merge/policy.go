package merge

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/capi-resourceset/resourceset/internal/live"
)

// Policy determines which fields of an object a set may change.
type Policy struct {
	// Manager is the set's field manager.
	Manager string
	// PeerManagers are the field managers of the other sets that contain the object.
	PeerManagers []string
	// PreviousManagers wrote the set's content before a migration, and have not been taken over yet.
	PreviousManagers []string
	// Preexisting is true if the set did not create the object.
	Preexisting bool
	// FirstWrite is true if the set has never written the object.
	FirstWrite bool
	Ignore     IgnoreRule
	// CededPaths is the result of an earlier Compare.
	CededPaths []string
	// FieldsDigest is the live.Manager.Digest after the last write, or empty if the manifest has not changed since.
	FieldsDigest string

	externalPaths []string
}

// installerPrefixes identify the tools that use server-side apply to install whole objects.
var installerPrefixes = []string{"kubectl", "helm", "kustomize-controller", "argocd", "kubeadm"}

// role is the meaning of a field manager's ownership for a field that the set drops.
type role int

const (
	// roleApplied marks the fields that the set has applied.
	roleApplied role = iota
	// roleInstaller marks a manager that only set the same value earlier, which does not keep the field.
	roleInstaller
	// roleRetained marks a manager that still specifies the field.
	roleRetained
)

// entry is a decoded managedFields entry.
type entry struct {
	live.Manager

	fields *fieldpath.Set
	role   role
	// isSet is true if a set wrote the fields, so that a value which differs from the manifest may be due to the server.
	isSet bool
}

func (e *entry) isApplied() bool  { return e.role == roleApplied }
func (e *entry) isRetained() bool { return e.role == roleRetained }

// selectRole treats every update as an installer's: an update owns only the values that it changed, so it can share a
// field with the set only if it came first.
func (p Policy) selectRole(manager live.Manager) role {
	isInstallerName := func(prefix string) bool { return strings.HasPrefix(manager.Name, prefix) }
	switch {
	case manager.Name == p.Manager:
		return roleApplied
	case slices.Contains(p.PeerManagers, manager.Name), slices.Contains(p.Ignore.Managers, manager.Name),
		strings.HasPrefix(manager.Name, live.RootOwnerManagerPrefix):
		return roleRetained
	case p.Preexisting, !manager.IsApply, live.IsSetManager(manager.Name), slices.ContainsFunc(installerPrefixes, isInstallerName):
		return roleInstaller
	}
	return roleRetained
}

// decodeEntries returns the entries of ownership and, if there are ceded paths, one more that marks them as applied.
func (p Policy) decodeEntries(ownership live.Ownership) ([]*entry, error) {
	var entries []*entry
	ceded := &fieldpath.Set{}
	for _, manager := range ownership.Managers {
		fields, err := manager.DecodeFields()
		if err != nil {
			return nil, err
		}
		isSet := live.IsSetManager(manager.Name) || slices.Contains(p.PreviousManagers, manager.Name)
		entries = append(entries, &entry{Manager: manager, fields: fields, role: p.selectRole(manager), isSet: isSet})
		if len(p.CededPaths) == 0 {
			continue
		}
		for path := range fields.All() {
			if slices.Contains(p.CededPaths, digestPath(path.String())) {
				ceded.Insert(path.Copy())
			}
		}
	}
	if !ceded.Empty() {
		entries = append(entries, &entry{fields: ceded, role: roleApplied})
	}
	return entries, nil
}

// RecoverCededPaths returns p with the paths that were ceded while the set did not compare the object, such as by an
// edit during a pause.
func (p Policy) RecoverCededPaths(ownership live.Ownership) (Policy, error) {
	paths, err := ownership.FindTakenPaths(p.Manager, p.FieldsDigest)
	p.CededPaths, p.FieldsDigest = slices.Clip(p.CededPaths), ""
	for _, path := range paths {
		p.CededPaths = append(p.CededPaths, digestPath(path))
	}
	return p, err
}

func digestPath(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:6])
}
