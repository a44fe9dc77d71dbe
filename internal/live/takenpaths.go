package live

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// maxSearchedPaths bounds the total number of paths that one FindTakenPaths hashes, to about 50 ms.
const maxSearchedPaths = 500_000

// digestPaths returns a Manager.Digest. paths must be in the order of their fieldpath.Set.
func digestPaths(paths []string) string {
	digest := sha256.New()
	for _, path := range paths {
		_, _ = io.WriteString(digest, path)
		_, _ = digest.Write([]byte{'\n'})
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}

// FindTakenPaths returns the paths that manager owned when it had previousDigest, and that other managers have taken
// by changing their values. It tries the smallest sets of other managers' paths first. It returns nil if there are
// none, if the search exceeds its limit, or if one of the paths was removed from the object.
func (o Ownership) FindTakenPaths(manager, previousDigest string) ([]string, error) {
	own := o.FindManager(manager)
	if previousDigest == "" || own.Digest == previousDigest {
		return nil, nil
	}
	ownFields, err := own.DecodeFields()
	if err != nil {
		return nil, err
	}
	allFields := ownFields
	for _, other := range o.Managers {
		fields, err := other.DecodeFields()
		if err != nil {
			return nil, err
		}
		allFields = allFields.Union(fields)
	}
	search := pathSearch{digest: previousDigest, remainingPaths: maxSearchedPaths}
	allFields.Iterate(func(path fieldpath.Path) {
		if text := path.String(); !isTransferable(text) {
			if !ownFields.Has(path) {
				search.foreignIndexes = append(search.foreignIndexes, len(search.paths))
			}
			search.paths = append(search.paths, text)
		}
	})
	for size := 1; size <= len(search.foreignIndexes) && search.remainingPaths > 0; size++ {
		if taken := search.findSubset(nil, search.foreignIndexes, size); taken != nil {
			return taken, nil
		}
	}
	return nil, nil
}

// pathSearch finds the foreign paths which, together with all others in paths, have digest.
type pathSearch struct {
	digest         string
	paths          []string
	foreignIndexes []int
	remainingPaths int
}

// findSubset extends chosen to size indexes, in every way that candidates allow.
func (s *pathSearch) findSubset(chosen, candidates []int, size int) []string {
	if len(chosen) == size {
		return s.checkSubset(chosen)
	}
	for i := 0; i+size-len(chosen) <= len(candidates) && s.remainingPaths > 0; i++ {
		if taken := s.findSubset(append(chosen, candidates[i]), candidates[i+1:], size); taken != nil {
			return taken
		}
	}
	return nil
}

func (s *pathSearch) checkSubset(chosen []int) (taken []string) {
	s.remainingPaths -= len(s.paths)
	paths := make([]string, 0, len(s.paths))
	for i, path := range s.paths {
		_, isForeign := slices.BinarySearch(s.foreignIndexes, i)
		if slices.Contains(chosen, i) {
			taken = append(taken, path)
		} else if isForeign {
			continue
		}
		paths = append(paths, path)
	}
	if digestPaths(paths) != s.digest {
		return nil
	}
	return taken
}
