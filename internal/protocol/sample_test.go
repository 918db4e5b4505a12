package protocol

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"heddle/internal/yarn"
)

// A sampler fills every field of a value, each with something different, so that a conversion which drops or swaps
// a field fails the round trip, even for a field that is added later.
type sampler struct {
	n     int64
	queue int // the depth within a tree of queues
}

func (s *sampler) sample(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	s.n++
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.UnixMilli(1_700_000_000_000 + s.n)
	case *time.Duration:
		*p = time.Duration(s.n) * time.Second
	case *yarn.Resource:
		*p = yarn.Resource{s.n + 2000, s.n + 1000, s.n}
	case *error:
		*p = yarn.ErrInvalidContainer.Errorf("refusal %d", s.n)
	case *yarn.Constraint:
		name := fmt.Sprint("text", s.n)
		p.All = []yarn.Constraint{
			{Scope: yarn.ScopeNode, Label: name, HasLabel: true},
			{Scope: yarn.ScopeNode, NotEqual: true, Attributes: []yarn.AttributeTarget{{Key: yarn.ParseAttributeKey(name), Values: []string{name}}}},
			{Any: []yarn.Constraint{{Scope: yarn.ScopeRack, Min: 1, Max: 3, Targets: []yarn.TagTarget{
				{Tags: []string{name}}, {Namespace: yarn.NamespaceNotSelf}, {Namespace: yarn.NamespaceAll},
				{Namespace: yarn.NamespaceAppID, App: yarn.AppID{Cluster: s.n, Seq: 1}}, {Namespace: yarn.NamespaceAppTag, AppTag: name},
			}}}},
		}
	case *func(): // AllocateResponse.Release is not sent
	case *yarn.QueueReport:
		s.queue++
		if s.queue < 3 {
			s.fill(v)
		}
		s.queue--
	default:
		s.fill(v)
	}
	makeValid(v.Addr().Interface())
	return v
}

func (s *sampler) fill(v reflect.Value) {
	switch t := v.Type(); t.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int32, reflect.Int64:
		v.SetInt(s.n)
		if t.PkgPath() != "" { // an enumeration; they all have a 1, and a 2
			v.SetInt(1 + s.n%2)
		}
	case reflect.Uint8:
		v.SetUint(uint64(uint8(s.n)))
	case reflect.Float32:
		v.SetFloat(1 / float64(s.n+1))
	case reflect.String:
		v.SetString(fmt.Sprint("text", s.n))
	case reflect.Pointer:
		v.Set(s.sample(t.Elem()).Addr())
	case reflect.Slice:
		v.Set(reflect.Append(v, s.sample(t.Elem()), s.sample(t.Elem())))
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(s.sample(t.Key()), s.sample(t.Elem()))
	case reflect.Struct:
		for i := range t.NumField() {
			v.Field(i).Set(s.sample(t.Field(i).Type))
		}
	default:
		panic("no sample of " + t.String())
	}
}

// makeValid restores the rules that hold between fields.
func makeValid(p any) {
	switch v := p.(type) {
	case *yarn.Submission:
		v.Unmanaged = false
		v.EmptyLabel = false
		total := &v.AMAsks[0]
		total.ResourceName = yarn.Anywhere
		for i := range v.AMAsks {
			a := &v.AMAsks[i]
			a.Priority, a.Count, a.Size, a.RequestID = 0, 1, total.Size, total.RequestID
		}
	case *yarn.NodeContainer: // only a node's own list of statuses carries the peak
		v.PeakMemoryMB = 0
		v.State = yarn.ContainerComplete // a registration has the use and the end of no other
	case *yarn.AllocateResponse:
		for i := range v.Completed {
			v.Completed[i].PeakMemoryMB = 0
			v.Completed[i].Use = nil
		}
	case *yarn.Container: // only its token carries the label
		v.Label = ""
	case *yarn.StatusResult: // an address travels in its container's status
		for _, address := range v.Addresses {
			v.Addresses = map[yarn.ContainerID]yarn.ContainerAddress{v.Statuses[0].ID: address}
		}
	case *yarn.Preempted: // the message has fields only for the seconds
		v.Size, v.Containers, v.AMs = yarn.Resource{}, 0, 0
	case *yarn.NodeAttributes:
		slices.SortFunc(*v, func(a, b yarn.NodeAttribute) int { return a.Key.Compare(b.Key) })
	case *yarn.LabelChange:
		v.Add, v.Remove = nil, nil
	case *yarn.QueueShares:
		v.Min[yarn.FirstCustom], v.Max[yarn.FirstCustom], v.Steady[yarn.FirstCustom] = 0, 0, 0
	case *yarn.Resize:
		v.Kind = yarn.ResizeDecrease
	case *yarn.AppReport:
		v.Attempt.App = v.ID
		v.EmptyLabel = false
	case *yarn.NodeReport: // only the web port shows them
		v.Tags = nil
		v.Reserved = yarn.Resource{}
	case *yarn.QueueStats: // the message has no fields for custom types
		for _, r := range []*yarn.Resource{&v.Available, &v.Allocated, &v.Pending, &v.Reserved} {
			r[yarn.FirstCustom] = 0
		}
	}
}
