package capacity

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// accessibleLabels is a queue's accessible-node-labels: a sorted list, or yarn.AnyLabel alone.
type accessibleLabels []string

func (a accessibleLabels) lists(label string) bool { return slices.Contains(a, label) }

// has reports whether the queue may use a partition. Every queue may use the default one.
func (a accessibleLabels) has(label string) bool {
	return label == "" || a.lists(yarn.AnyLabel) || a.lists(label)
}

// labelSettings are those that a queue has once for each label.
var labelSettings = map[string]setting{
	capacityKey:     {everywhere, field((*loader).capacity, func(s *spec) *capacityVector { return &s.configured })},
	maxCapacityKey:  {everywhere, field((*loader).maxCapacity, func(s *spec) *capacityVector { return &s.configuredMax })},
	maxAMPercentKey: {leaves, field((*loader).maxAMPercent, func(s *spec) *float32 { return &s.maxAMPercent })},
}

// labelSetting returns the setting for what follows "accessible-node-labels." in a key, such as gpu.capacity.
func labelSetting(text string) setting {
	label, name, _ := strings.Cut(text, ".")
	inner, known := labelSettings[name]
	if !known {
		return setting{everywhere, noteOnly(func(l *loader, key string) {
			l.unknown(key, strings.TrimSuffix(key, name), name, slices.Sorted(maps.Keys(labelSettings)))
		})}
	}
	return setting{inner.scope, func(l *loader, key string) func(*spec) {
		usable := l.noteLabel(key, label)
		if !usable {
			return nil
		}
		e := edit{name, key, func(*spec) {}}
		if key != queueKey(sched.RootName, labelsKey+"."+text) {
			e.apply = inner.parse(l, key)
		} else if value := l.r.String(key, ""); !wholePartition().MatchString(value) {
			l.warn(key, "ignored: root always has the whole partition", "remove it")
		}
		return func(s *spec) {
			if s.byLabel == nil {
				s.byLabel = map[string][]edit{}
			}
			s.byLabel[label] = append(s.byLabel[label], e)
		}
	}}
}

// wholePartition matches the values that are harmless as root's capacity in a label.
var wholePartition = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(100(\.0*)?|-1|.*w)$`) })

// noteLabel records a label that a setting names, and reports whether the setting can have any effect.
func (l *loader) noteLabel(key, label string) bool {
	switch at, known := slices.BinarySearch(l.labels, label); {
	case !l.settings.Labels:
		l.warnOnce("labels off", key, "ignored, since node labels are off", "set "+sched.LabelsKey+" to true, or remove this")
		return false
	case !yarn.ValidLabel(label):
		l.warn(key, fmt.Sprintf("%.40q cannot be a label, so no node will have it", label),
			"use letters, digits, - and _, and separate labels with commas")
		return false
	case !known:
		l.labels = slices.Insert(l.labels, at, label)
	}
	return true
}

func (l *loader) access(key string) accessibleLabels {
	labels := accessibleLabels(slices.Compact(slices.Sorted(slices.Values(l.r.List(key, "")))))
	if labels.lists(yarn.AnyLabel) {
		return accessibleLabels{yarn.AnyLabel}
	}
	if key == queueKey(sched.RootName, labelsKey) {
		l.warn(key, "ignored: root may always use every label", "set it on root's children")
		return nil
	}
	for _, label := range labels {
		l.noteLabel(key, label)
	}
	return labels
}

func (l *loader) defaultLabel(key string) string {
	label := l.r.String(key, "")
	if label != "" {
		l.noteLabel(key, label)
	}
	return label
}

// inheritLabels gives root every label. A queue inherits its parent's default label only if it has the same accessible
// labels.
// Hadoop: QueueNodeLabelsSettings.
func (s *spec) inheritLabels(parent *spec) {
	if s.isRoot() {
		s.access = accessibleLabels{yarn.AnyLabel}
	} else if s.keys[defaultLabelKey] == "" && slices.Equal(s.access, parent.access) {
		s.defaultLabel = parent.defaultLabel
		s.keys[defaultLabelKey] = parent.keys[defaultLabelKey]
	}
}

func (l *loader) checkLabels(s *spec, parent *queue) {
	if !l.settings.Labels || parent == nil {
		return
	}
	for _, label := range s.access {
		if !parent.access.has(label) {
			l.fail(s.key(labelsKey), fmt.Sprintf("%s cannot use %.40q, since its parent may not", s.path, label),
				"remove it here, or add it to "+parent.key(labelsKey))
		}
	}
	if s.leaf && !s.access.has(s.defaultLabel) {
		l.fail(s.key(defaultLabelKey), fmt.Sprintf("%s may not use the label %.40q", s.path, s.defaultLabel),
			"name one label of "+s.key(labelsKey))
	}
}

// forLabel returns the spec as it holds in a label's partition. Its capacity is 0 and its maximum capacity 100% unless
// the label's keys set them. maximum-am-resource-percent stays the queue's own unless they do.
func (s *spec) forLabel(label string) *spec {
	in := *s
	in.label = label
	in.configured = uniform(0, percent)
	in.configuredMax = hundredPercent
	in.keys = maps.Clone(s.keys)
	if s.origin == fromFlexible && s.byLabel[label] != nil {
		in.configured = uniform(1, weight)
	}
	for name := range labelSettings {
		delete(in.keys, name)
	}
	in.apply(s.byLabel[label])
	in.recordLimitKeys()
	if !s.access.has(label) {
		in.limitKeys.maxCapacity = s.key(labelsKey)
	}
	return &in
}

// hasCapacity reports whether the settings give the queue a part of its partition that it may use.
func (s *spec) hasCapacity() bool { return s.access.has(s.label) && s.configured.value() > 0 }
