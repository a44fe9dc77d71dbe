package remote

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const listPageSize = "250"

// ListObjects calls handleItem for each object in the collection of request, until it returns an error.
func (c *Connection) ListObjects(ctx context.Context, request Request, handleItem func(object []byte) error) error {
	_, err := c.listPages(ctx, request, handleItem)
	return err
}

// listPages is ListObjects, and also returns the resource version of the list.
func (c *Connection) listPages(ctx context.Context, request Request, handleItem func(object []byte) error) (resourceVersion string, err error) {
	query := url.Values{"limit": {listPageSize}}
	maps.Copy(query, request.Query)
	request.Query = query
	for objectCount := 0; objectCount <= maxWatchedObjects; {
		response, err := c.Do(ctx, request)
		if err != nil {
			return "", err
		}
		var page struct {
			Metadata metav1.ListMeta   `json:"metadata"`
			Items    []json.RawMessage `json:"items"`
		}
		if err := json.Unmarshal(response.Body, &page); err != nil {
			return "", errors.WithStack(err)
		}
		for _, item := range page.Items {
			if err := handleItem(item); err != nil {
				return "", err
			}
		}
		if page.Metadata.Continue == "" {
			return page.Metadata.ResourceVersion, nil
		}
		objectCount += max(1, len(page.Items))
		query.Set("continue", page.Metadata.Continue)
	}
	return "", errTooManyObjects
}
