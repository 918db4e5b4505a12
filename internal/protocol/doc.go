// Package protocol holds YARN's RPC protocols as Go interfaces over the plain values of package yarn.
//
//	Interface        Hadoop's protocol                      Called by                 Served by
//	Applications     ApplicationClientProtocol              clients                   the ResourceManager
//	AMProtocol       ApplicationMasterProtocol              AMs                       the ResourceManager
//	ResourceTracker  ResourceTracker                        NodeManagers              the ResourceManager
//	Admin            ResourceManagerAdministrationProtocol  yarn rmadmin              the ResourceManager
//	Failover         HAServiceProtocol                      yarn rmadmin              the ResourceManager
//	Containers       ContainerManagementProtocol            AMs, the ResourceManager  each NodeManager
//
// Each interface has two ends: a Serve function that puts an implementation on an RPC server, and a client that
// implements the interface by calling a remote daemon, Heddle's or Hadoop's. Clients retry and fail over; see Options.
//
// The protobuf messages of these protocols are converted here and in package wire, so implementations and callers work
// with plain values. Protobuf is also used elsewhere: for token identifiers (package auth) and for the daemons' stored
// records (storepb, nodepb). With failover, package rm wraps each handler in a check that it is active, and
// passes the replies on as proto.Message.
//
// An implementation sees only requests that wire has checked, and learns who sent them from CallerOf. What it returns
// is encoded after it returns, without a copy, so it must not change those slices later.
package protocol
