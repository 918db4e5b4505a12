// Package schedtest plays stories on the bare scheduling engine, in fake time, and checks its invariants after every step.
// The caller supplies the policy, so the same verbs serve FIFO, Capacity and Fair.
//
// A story is a datadriven file: steps, one to a line, above the dashes, and what they print below.
// `go test -rewrite` writes the lower part.
//
//	# A queue may use an idle sibling's capacity.
//	cluster
//	queue etl capacity=75
//	queue adhoc capacity=25 user-limit-factor=4
//	nodes a1-a2 4096
//	app A queue=adhoc
//	ask A 9x1024
//	settle
//	show containers
//	----
//	A=8
//
// Sizes are MB, MB/vcores or MB/vcores/GPUs; a node has one vcore for each GB unless it says otherwise, and a container
// one. Node b7 is on rack /b, and a1-a3,b1 is four nodes. A value with spaces goes in parentheses. A call that is
// refused prints "refused: " and the message. Unless a step says otherwise, it grants nothing, in either mode.
//
// # Configuration
//
// The engine starts at the first step of any other kind. Later, these steps edit the files, ready for refresh.
//
//	cluster [heartbeat|global]  starts afresh. By default both modes are played, and must print the same.
//	set KEY=VALUE...            in yarn-site.xml. C., F. and RM. stand for the prefixes of Capacity, Fair and the
//	                            ResourceManager. An empty value removes the key.
//	queue PATH [KEY=VALUE...]   declares a Capacity queue below root, or root itself, and sets its keys.
//	drop PATH                   removes one.
//	file NAME                   takes the rest of the block, or the lines up to "end", as the body of a file such as
//	                            fair-scheduler.xml.
//	load                        loads the files, and prints the warnings and errors.
//	describe [SIZE]             loads them, and prints each queue's limits on a cluster of that size.
//	refresh                     loads them, and applies them to the running engine.
//
// # Nodes and time
//
//	nodes NAMES SIZE [label=L]  adds nodes, or resizes them.
//	label L [non-exclusive]     adds a partition.
//	unlabel L                   removes one that has no nodes.
//	relabel NAMES [label=L]     moves nodes to a partition.
//	attribute NAMES NAME        makes this their only attribute.
//	shutdown NAMES              removes them, with their containers.
//	stale NAMES, resume NAMES   they miss their heartbeats, and report again.
//	heartbeat NAMES [times=N] [unfetched]
//	                            offers each node in turn, and prints the grants, with the number of the heartbeat.
//	schedule [limit=N] [unfetched]
//	                            is one turn of global mode. It prints the grants, and when the next is due.
//	settle [for=DURATION]       schedules every node once in each heartbeat interval, until five intervals bring
//	                            nothing, or for that long.
//	churn N                     the N oldest task containers exit one by one, and each one's node is scheduled.
//	advance DURATION            moves the clock, and calls the policy's Tick. It takes the turns and the rounds of
//	                            preemption that fall due, and prints their grants and kills.
//
// # Applications
//
//	app A [user=ann] [groups=G,H] [real=USER] [queue=default] [priority=N] [lifetime=DURATION] [am=SIZE [at=LOCATIONS]]
//	      [recovered] [started] [label=L] [am-label=L] [gang=N] [rack=preferred|required] [limit=DURATION]
//	                            submits, with an unmanaged AM by default. A rejection prints "FAILED: " and why.
//	                            The engine plans by the lifetime and the time limit, but only a step ends anything.
//	gang A N                    makes the next N containers a gang.
//	deadline A DURATION         sets its deadline, from now.
//	ask A 2x1024 [priority=1] [id=0] [at=a1,/a!,*!] [label=L] [gang]
//	                            sends one ResourceRequest for each host, rack or *, and for * alone by default.
//	                            A ! clears relaxLocality. It prints any surplus. With gang, the id is that of a gang request.
//	place A 2x1024 [id=0] [tags=T,U] [rule=node:0:0:T,rack:1:*:U] [attribute=NAME]
//	                            is a SchedulingRequest. Each rule is SCOPE:MIN:MAX:[all/|others/]TAG.
//	blacklist A LOCATIONS, unblacklist A LOCATIONS
//	fetch A                     the AM learns of its grants. Unless told otherwise, all do so at once.
//	release A N, exit A N       ends the N oldest task containers.
//	resize A SIZE               changes the oldest.
//	adopt A NODE SIZE [label=L] [member]
//	                            recovers a container from before a restart.
//	crash A                     ends the attempt, with its containers, and starts another.
//	finish A                    ends the application.
//	move A QUEUE [user= groups=], prioritise A N [user= groups=]
//	                            as the owner by default.
//
// # Output
//
//	show containers|users|queues|nodes   containers held, AMs included, by application, user, leaf or node.
//	show held                            the same by size, priority, request id and locality.
//	show pending|reserved|marked|preempted|headroom|active|placement|priority|lifetime
//	                                     by application.
//	show tree                            the path of every queue.
//	show queue NAME [label=L] FIELD...   name, state, capacity, maximum, current, weight, max-parallel-apps, children,
//	                                     apps, allocated, pending, reserved, available, max-capacity, max-size, max-lifetime.
//	                                     maximum is a fraction, and max-capacity an amount.
//	show rights QUEUE [user= groups=]    whether they may submit, and administer.
//	why A [code] [holders]               the reason's code and sentence, or the code alone; and who holds the resource.
package schedtest
