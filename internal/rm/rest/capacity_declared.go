package rest

import (
	"strconv"
	"strings"

	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// queueACLs writes Hadoop's QueueAclsInfo.
func (w *writer) queueACLs(d *sched.Declared) {
	w.Open("queueAcls")
	w.List("queueAcl")
	for _, acl := range [...]struct{ access, list string }{
		{"ADMINISTER_QUEUE", d.AdministerACL}, {"APPLICATION_MAX_PRIORITY", d.PriorityACL}, {"SUBMIT_APP", d.SubmitACL},
	} {
		w.Item()
		w.Text("accessControlList", acl.list)
		w.Text("accessType", acl.access)
		w.Close()
	}
	w.EndList()
	w.Close()
}

// template writes Hadoop's LeafQueueTemplateInfo, or AutoQueueTemplatePropertiesInfo.
func (w *writer) template(name string, settings []sched.TemplateSetting) {
	w.Open(name)
	writeList(w, "property", settings, func(s *sched.TemplateSetting) {
		w.Text("name", s.Name)
		w.Text("value", s.Value)
	})
	w.Close()
}

// capacityVector writes Hadoop's QueueCapacityVectorInfo.
func (w *writer) capacityVector(v *sched.CapacityVector) {
	w.Open("queueCapacityVectorInfo")
	w.List("capacityVectorEntries")
	var pairs [yarn.Dimensions]string
	for i := range w.Types.Len() {
		amount := strconv.FormatFloat(v.Values[i], 'f', -1, 64)
		if !strings.Contains(amount, ".") { // as Java prints a double
			amount += ".0"
		}
		if v.Suffixes[i] != 0 {
			amount += string(rune(v.Suffixes[i]))
		}
		pairs[i] = w.Types.Name(i) + "=" + amount
		w.Item()
		w.Text("resourceName", w.Types.Name(i))
		w.Text("resourceValue", amount)
		w.Close()
	}
	w.EndList()
	w.Text("configuredCapacityVector", "["+strings.Join(pairs[:w.Types.Len()], ",")+"]")
	w.Close()
}

// health writes Hadoop's CapacitySchedulerHealthInfo.
func (w *writer) health(h core.SchedulerHealth) {
	reserved := core.Operations{Count: h.Reserved.Count, Size: h.Reserved.Size, Node: h.Reserved.Node, Queue: h.Reserved.Queue}
	w.Open("health")
	w.List("lastRunDetails")
	w.runDetails("releases", &h.Released)
	w.runDetails("allocations", &h.Allocated)
	w.runDetails("reservations", &reserved)
	w.EndList()
	w.Int("lastrun", yarn.EpochMillis(h.LastTurn))
	w.List("operationsInfo")
	w.lastOperation("last-allocation", &h.Allocated)
	w.lastOperation("last-release", &h.Released)
	w.lastOperation("last-preemption", &h.Preempted)
	w.lastOperation("last-reservation", &reserved)
	w.EndList()
	w.Close()
}

func (w *writer) runDetails(name string, o *core.Operations) {
	w.Item()
	w.Int("count", o.Count)
	w.Text("operation", name)
	w.Resource("resources", o.Size)
	w.Close()
}

func (w *writer) lastOperation(name string, o *core.Operations) {
	container := yarn.NotAvailable // a reservation has no container
	node := yarn.NotAvailable
	queue := yarn.NotAvailable
	if o.Container != (yarn.ContainerID{}) {
		container = o.Container.String()
	}
	if o.Count > 0 {
		node = o.Node.String()
		queue = o.Queue
	}
	w.Item()
	w.Text("containerId", container)
	w.Text("nodeId", node)
	w.Text("operation", name)
	w.Text("queue", queue)
	w.Close()
}
