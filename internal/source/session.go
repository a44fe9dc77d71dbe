package source

import (
	"bytes"
	"context"
	"maps"
	"sync"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "github.com/capi-resourceset/resourceset/api/v1alpha1"
	"github.com/capi-resourceset/resourceset/internal/render"
)

// ErrNotFound is the cause of the error for an object that does not exist.
var ErrNotFound = errors.New("not found")

// Session is the view of one reconcile. Repeated reads of an object return the same version.
type Session struct {
	cache      *Cache
	ctx        context.Context // A render.Reader has no context parameter.
	subscriber Subscriber

	mu       sync.Mutex
	versions map[ID]*objectVersion
	sources  map[ID]client.Object
	err      error
}

// OpenSession starts a session, whose reads subscribe subscriber to changes of the objects read. The subscriber must be
// comparable, and have one session at a time.
func (c *Cache) OpenSession(ctx context.Context, subscriber Subscriber) *Session {
	return &Session{cache: c, ctx: ctx, subscriber: subscriber, versions: map[ID]*objectVersion{}, sources: map[ID]client.Object{}}
}

// Close subscribes the subscriber to exactly the objects that this session read.
func (s *Session) Close() { s.cache.retainSubscriptions(s.subscriber, s.versions) }

// Err returns the last failed request. If there is one, a source that appears unreadable may be valid.
func (s *Session) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *Session) readVersion(id ID) (*objectVersion, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.versions[id]
	if v == nil {
		var err error
		v, err = s.cache.getCurrentVersion(s.ctx, id, s.cache.subscribe(s.subscriber, id))
		if err != nil {
			s.err = err
			return nil, err
		}
		s.versions[id] = v
	}
	if v.object == nil {
		return nil, errors.Wrap(ErrNotFound, id.String())
	}
	return v, nil
}

// GetObject returns an object without its annotations. It is shared, and must not be modified.
func (s *Session) GetObject(id ID) (client.Object, error) {
	v, err := s.readVersion(id)
	if err != nil {
		return nil, err
	}
	return v.object, nil
}

// Decoder decodes an object to a value, which is cached until the content changes.
type Decoder[T any] struct {
	Decode func(client.Object) (T, error)
}

// Read returns the decoded value of the object with this ID.
func (d *Decoder[T]) Read(s *Session, id ID) (T, error) {
	v, err := s.readVersion(id)
	if err != nil {
		var zero T
		return zero, err
	}
	return Memoize(v.decoded, d, func() (T, error) { return d.Decode(v.object) })
}

// Memoize computes a value once for each key of a map.
func Memoize[K comparable, T any](values *sync.Map, key K, compute func() (T, error)) (T, error) {
	once, ok := values.Load(key)
	if !ok {
		once, _ = values.LoadOrStore(key, sync.OnceValues(compute))
	}
	return once.(func() (T, error))() // The key decides the type.
}

// inputKey is the key of a source's *render.Input in objectVersion.decoded.
type inputKey struct{}

func (s *Session) readInput(id ID) (*render.Input, error) {
	v, err := s.readVersion(id)
	if err != nil {
		return nil, err
	}
	return Memoize(v.decoded, inputKey{}, func() (*render.Input, error) {
		input, err := decodeInput(v.object)
		if err == nil {
			s.AttachQuotas(id, input)
		}
		return input, err
	})
}

func decodeInput(object client.Object) (*render.Input, error) {
	if secret, ok := object.(*corev1.Secret); ok {
		return render.FromSecret(secret)
	}
	return render.FromConfigMap(object.(*corev1.ConfigMap)), nil // The cache has no other kind.
}

// NewReader returns a reader of the sources in namespace.
func (s *Session) NewReader(namespace string) render.Reader {
	return func(ref render.Ref) (*render.Input, error) {
		id := ID{Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
		source, err := s.readInput(id)
		if err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.sources[id] = s.versions[id].object
		}
		return source, err
	}
}

// ListReadSources returns the objects that the session's readers have read successfully.
func (s *Session) ListReadSources() map[ID]client.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.sources)
}

// ReadCount returns the number of objects that the session has read.
func (s *Session) ReadCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.versions)
}

// HasChangedSources reports whether a source that the session has read now has other content.
func (s *Session) HasChangedSources() bool {
	for id := range s.ListReadSources() {
		latest, err := s.cache.getCurrentVersion(s.ctx, id, s.cache.subscribe(s.subscriber, id))
		s.mu.Lock()
		changed := err == nil && latest.decoded != s.versions[id].decoded
		s.mu.Unlock()
		if changed {
			return true
		}
	}
	return false
}

// VerifyUnchanged returns an error unless the API server still has the version of each object that the session read.
func (s *Session) VerifyUnchanged(ctx context.Context) error {
	s.mu.Lock()
	versions := maps.Clone(s.versions)
	s.mu.Unlock()
	for id, v := range versions {
		latest := id.NewMetadata()
		if v.object == nil {
			continue
		}
		if err := s.cache.apiReader.Get(WithoutBodyLogging(ctx), id.ObjectKey(), latest); client.IgnoreNotFound(err) != nil {
			return errors.Wrapf(MaskError(err), "failed to read %s", id)
		}
		if latest.ResourceVersion != v.resourceVersion() {
			return errors.Errorf("%s changed during the reconcile", id)
		}
	}
	return s.Err()
}

// hasEqualContent reports whether two versions decode to the same values.
func hasEqualContent(before, after client.Object) bool {
	switch a := before.(type) {
	case *corev1.ConfigMap:
		b, ok := after.(*corev1.ConfigMap)
		return ok && maps.Equal(a.Data, b.Data) && maps.EqualFunc(a.BinaryData, b.BinaryData, bytes.Equal)
	case *corev1.Secret:
		b, ok := after.(*corev1.Secret)
		return ok && a.UID == b.UID && a.Type == b.Type && a.Labels[addonsv1.OptInLabel] == b.Labels[addonsv1.OptInLabel] &&
			maps.EqualFunc(a.Data, b.Data, bytes.Equal)
	}
	return false
}
