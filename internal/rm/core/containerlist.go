package core

// A containerList is a doubly linked list of the ACQUIRED containers. All have the same time to be launched, so the
// first expires first.
type containerList struct{ head, tail *container }

func (l *containerList) push(ct *container) {
	ct.prev = l.tail
	if l.tail == nil {
		l.head = ct
	} else {
		l.tail.next = ct
	}
	l.tail = ct
}

func (l *containerList) remove(ct *container) {
	if ct.prev == nil {
		l.head = ct.next
	} else {
		ct.prev.next = ct.next
	}
	if ct.next == nil {
		l.tail = ct.prev
	} else {
		ct.next.prev = ct.prev
	}
	ct.prev = nil
	ct.next = nil
}
