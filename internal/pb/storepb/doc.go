// Package storepb holds the records of the ResourceManager's durable state. They are Heddle's own and are never sent.
package storepb
