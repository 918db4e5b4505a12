package rm

import (
	"context"
	"iter"

	"heddle/internal/yarn"
)

// These join a listing's pages, as a client does.

func joined[T any](pages iter.Seq2[[]T, error]) (all []T, err error) {
	for page, err := range pages {
		if err != nil {
			return nil, err
		}
		all = append(all, page...)
	}
	return all, nil
}

func (c *clientRMService) Apps(ctx context.Context, filter yarn.AppFilter) ([]yarn.AppReport, error) {
	return joined(c.AppPages(ctx, filter))
}

func (c *clientRMService) Containers(ctx context.Context, id yarn.AttemptID) ([]yarn.ContainerReport, error) {
	return joined(c.ContainerPages(ctx, id))
}

func (c *clientRMService) Queue(ctx context.Context, query yarn.QueueQuery) (whole *yarn.QueueReport, err error) {
	for page, err := range c.QueuePages(ctx, query) {
		if err != nil {
			return nil, err
		}
		if whole == nil {
			whole = new(*page)
		} else {
			whole.Apps = append(whole.Apps, page.Apps...)
		}
	}
	return whole, nil
}

func (r *rig) labelling() yarn.Labelling {
	nodes, err := r.clients.NodeLabels(as("ann"))
	ok(r.t, err)
	return yarn.Labelling{Labels: r.reader.labels(), Nodes: nodes}
}
