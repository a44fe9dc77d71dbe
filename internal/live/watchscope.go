package live

// WatchScope selects the objects of one watch. By default, those are the objects of Resource with the managed label.
type WatchScope struct {
	Resource Resource
	// Namespace and Name narrow the scope to one object, with or without the label.
	Namespace, Name string
	// All widens the scope to every object, of which only the name, UID and generation are stored.
	All bool
}
