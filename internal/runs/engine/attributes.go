package engine

import (
	"context"
	"strings"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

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
//
// Temporal Cloud lists no attributes to a namespace's clients, and a cluster with an authorizer may not either.
// But every server refuses a query that names an attribute which it lacks, or that has another type.
func (c *Connection) Searchable(ctx context.Context) bool {
	if c.embedded != nil {
		return true
	}
	var terms []string
	for name, kind := range SearchAttributes {
		if kind == enumspb.INDEXED_VALUE_TYPE_INT {
			terms = append(terms, name+" = 0")
		} else {
			terms = append(terms, name+" = 'none'")
		}
	}
	_, err := c.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Namespace: c.Namespace, Query: strings.Join(terms, " AND ")})
	return err == nil
}
