package core

// containerList holds the fetched containers that have not started. All wait equally long, so the first expires first.
type containerList struct{ head, tail *container }

func (l *containerList) push(ct *container) {
	if ct.prev = l.tail; l.tail == nil {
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
	ct.prev, ct.next = nil, nil
}
