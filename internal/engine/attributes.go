package engine

import (
	"context"
	"maps"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"

	"hydranet/internal/contract"
)

// SearchAttributes are what `temporal workflow list --query` can ask about a run.
var SearchAttributes = map[string]enumspb.IndexedValueType{
	contract.AttributeRepo:    enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	contract.AttributeState:   enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	contract.AttributeVerdict: enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	contract.AttributeModel:   enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	contract.AttributeFirings: enumspb.INDEXED_VALUE_TYPE_INT,
}

// Searchable reports whether the namespace has the search attributes. The embedded engine always
// does. Someone else's cluster is never changed: its operator decides whether to add them.
func (c *Connection) Searchable(ctx context.Context) bool {
	listed, err := c.OperatorService().ListSearchAttributes(ctx, &operatorservice.ListSearchAttributesRequest{Namespace: c.Namespace})
	missing := maps.Clone(SearchAttributes)
	maps.DeleteFunc(missing, func(name string, kind enumspb.IndexedValueType) bool {
		return listed.GetCustomAttributes()[name] == kind
	})
	return err == nil && len(missing) == 0
}
