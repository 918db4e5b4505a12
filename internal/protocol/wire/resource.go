package wire

import (
	"math"

	pb "heddle/internal/pb/yarnpb"
	"heddle/internal/yarn"
)

// resource lists only custom amounts in resource_value_map: readers take memory and vcores from their own fields.
func (e *encoder) resource(r yarn.Resource) *pb.ResourceProto {
	return e.resources.get(r, func(r yarn.Resource) *pb.ResourceProto {
		// A sum over the cluster, such as headroom, can exceed the field's 32 bits.
		vcores := int32(max(math.MinInt32, min(r[yarn.VCores], math.MaxInt32)))
		p := &pb.ResourceProto{Memory: &r[yarn.Memory], VirtualCores: &vcores}
		for i := range e.types {
			if amount := &r[yarn.FirstCustom+i]; *amount != 0 {
				p.ResourceValueMap = append(p.ResourceValueMap, &pb.ResourceInformationProto{Key: &e.types[i], Value: amount})
			}
		}
		return p
	})
}

// resourceIfAny leaves out a zero amount, where that means "not given".
func (e *encoder) resourceIfAny(r yarn.Resource) *pb.ResourceProto {
	if r.IsZero() {
		return nil
	}
	return e.resource(r)
}

// amount reads a figure that is only reported, and may be negative or huge. As in Java, unknown types are dropped.
func (d *decoder) amount(p *pb.ResourceProto) yarn.Resource {
	r := yarn.Size(p.GetMemory(), int64(p.GetVirtualCores()))
	for _, entry := range p.GetResourceValueMap() {
		if i, known := d.types.Index(entry.GetKey()); known && i >= yarn.FirstCustom {
			r[i] = entry.GetValue()
		}
	}
	return r
}

// boundedAmount reads an amount that is at most yarn.MaxAmount, so that sums of them cannot overflow.
func (d *decoder) boundedAmount(field string, p *pb.ResourceProto) yarn.Resource {
	r := d.amount(p)
	for i := range d.types.Len() {
		if r[i] < 0 || r[i] > yarn.MaxAmount {
			d.inRange(field+" "+d.types.Name(i), r[i], 0, yarn.MaxAmount)
		}
	}
	return r
}

// size reads the resources that an AM asks for or a node offers. An unknown type is refused here, not dropped.
func (d *decoder) size(field string, p *pb.ResourceProto) yarn.Resource {
	d.need(field, p != nil)
	for _, entry := range p.GetResourceValueMap() {
		switch i, known := d.types.Index(entry.GetKey()); {
		case entry.GetValue() == 0:
		case !known:
			d.fail("%s names the unknown resource type %.80q; list it in yarn.resource-types", field, entry.GetKey())
		case i >= yarn.FirstCustom && entry.GetUnits() != "":
			d.fail("%s gives %s in the unit %.10q; give a plain count", field, entry.GetKey(), entry.GetUnits())
		}
	}
	return d.boundedAmount(field, p)
}

func encodeResourceTypes(types yarn.ResourceTypes) []*pb.ResourceTypeInfoProto {
	list := make([]*pb.ResourceTypeInfoProto, types.Len())
	for i := range list {
		list[i] = &pb.ResourceTypeInfoProto{Name: new(types.Name(i)), Units: new(""), Type: new(pb.ResourceTypesProto_COUNTABLE)}
	}
	list[yarn.Memory].Units = new("Mi")
	return list
}

func resourceTypes(list []*pb.ResourceTypeInfoProto) (types yarn.ResourceTypes) {
	for _, p := range list {
		if _, known := types.Index(p.GetName()); !known {
			types = append(types, p.GetName())
		}
	}
	return types
}

func encodeUtilization(u *yarn.Utilization) *pb.ResourceUtilizationProto {
	return &pb.ResourceUtilizationProto{Pmem: &u.MemoryMB, Vmem: &u.VirtualMemoryMB, Cpu: &u.CPU}
}

// utilization takes as 0 the -1 that Hadoop's nodes send for "could not measure".
func utilization(p *pb.ResourceUtilizationProto) yarn.Utilization {
	return utilizationOf(p.GetPmem(), p.GetVmem(), p.GetCpu())
}

func utilizationOf(memoryMB, virtualMB int32, cpu float32) yarn.Utilization {
	return yarn.Utilization{MemoryMB: max(0, memoryMB), VirtualMemoryMB: max(0, virtualMB), CPU: clamp(cpu, yarn.MaxAmount)}
}
