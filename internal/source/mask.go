package source

import "regexp"

// The name of a revision's Secret has its digest, which can confirm a guess of a Secret source.
var revisionSecretPattern = regexp.MustCompile(`(resourceset\.[a-z0-9.-]+\.)[0-9a-f]{12}(\.\d+)\b`)

// MaskDigests returns text with "*" in place of the digest in the name of each revision's Secret.
func MaskDigests(text string) string {
	return revisionSecretPattern.ReplaceAllString(text, "${1}*${2}")
}

// MaskError returns err, which may be nil, with MaskDigests applied to its message.
func MaskError(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{err}
}

type maskedError struct{ cause error }

func (e maskedError) Error() string { return MaskDigests(e.cause.Error()) }
func (e maskedError) Unwrap() error { return e.cause }
