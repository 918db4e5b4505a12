package ui

import "heddle/internal/yarn"

// Scheduling is what the application's tags say of its gang and its time limit. Malformed tags say nothing.
func (p appPage) Scheduling() yarn.SchedulingTags {
	tags, _ := yarn.ParseTags(p.Report.Tags)
	return tags
}

// Excerpt is the start of a message, in the units of the pages.
func (appPage) Excerpt(message string) string { return excerpt(inPageUnits(message)) }
