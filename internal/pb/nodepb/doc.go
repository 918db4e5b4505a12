// Package nodepb holds the records of a NodeManager's state. They are Heddle's own and are never sent.
package nodepb
