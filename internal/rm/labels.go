package rm

import (
	"context"

	"heddle/internal/yarn"
)

func (*clients) Labels(context.Context) ([]yarn.Label, error) { return nil, nil }

func (*clients) NodeLabels(context.Context) ([]yarn.NodeLabel, error) { return nil, nil }

func (*admin) ChangeLabels(context.Context, yarn.LabelChange) error {
	return yarn.ErrRefused.Errorf("Heddle does not support changing labels")
}
