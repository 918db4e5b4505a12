package schedtest

import (
	"strings"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

func (p *Player) partition(label string) *sched.Partition {
	partition := p.s.Partition(label)
	if partition == nil {
		fail("there is no label %s", label)
	}
	return partition
}

func (p *Player) label(s *step) {
	p.s.AddLabel(yarn.Label{Name: s.word(), Exclusive: !s.flag("non-exclusive")})
}

func (p *Player) unlabel(s *step) {
	label := s.word()
	if q := p.s.QueueUsingLabel(label); q != nil {
		p.printf("refused: %s names it", q.Path)
	} else {
		p.s.RemoveLabel(label)
	}
}

func (p *Player) relabel(s *step) {
	label := s.option("label", "")
	for _, n := range p.nodeList(s.word()) {
		p.s.Relabel(n, label, p.where(func(c *sched.Container) bool { return c.Node == n }))
	}
}

func (p *Player) setAttribute(s *step) {
	nodes := p.nodeList(s.word())
	attributes := yarn.NodeAttributes{{Key: yarn.ParseAttributeKey(s.word())}}
	for _, n := range nodes {
		p.s.SetAttributes(n, attributes)
	}
}

func (p *Player) place(s *step) {
	a := p.app(s)
	count, size, _ := strings.Cut(s.word(), "x")
	list := func(key string) []string {
		return strings.FieldsFunc(s.option(key, ""), func(r rune) bool { return r == ',' })
	}
	r := yarn.SchedulingRequest{
		Priority: 1, RequestID: int64(number(s.option("id", "0"))), Count: int32(number(count)), Size: containerSize(size), Tags: list("tags"),
		Constraint: &yarn.Constraint{},
	}
	for _, text := range list("rule") {
		r.Constraint.All = append(r.Constraint.All, parseConstraint(text))
	}
	for _, name := range list("attribute") {
		r.Constraint.Attributes = append(r.Constraint.Attributes, yarn.AttributeTarget{Key: yarn.ParseAttributeKey(name), Values: []string{""}})
	}
	p.update(a, sched.Update{SchedulingRequests: []yarn.SchedulingRequest{r}})
}

func parseConstraint(text string) yarn.Constraint {
	parts := strings.Split(text, ":")
	if len(parts) != 4 {
		fail("%s is not SCOPE:MIN:MAX:TAG", text)
	}
	c := yarn.Constraint{Scope: yarn.PlacementScope(parts[0]), Min: int32(number(parts[1])), Max: yarn.Unbounded}
	if parts[2] != "*" {
		c.Max = int32(number(parts[2]))
	}
	target := yarn.TagTarget{Tags: parts[3:]}
	if whose, tag, given := strings.Cut(parts[3], "/"); given {
		namespaces := map[string]yarn.TagNamespace{"all": yarn.NamespaceAll, "others": yarn.NamespaceNotSelf}
		target = yarn.TagTarget{Namespace: namespaces[whose], Tags: []string{tag}}
	}
	c.Targets = []yarn.TagTarget{target}
	return c
}
