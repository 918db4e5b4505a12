package harness

// TimelineAddress is the setting that holds the address of the timeline server's web port.
const TimelineAddress = "yarn.timeline-service.webapp.address"

// TimelineSettings switch on version 1 of the timeline service, on free ports, for Options.Settings.
func TimelineSettings() (map[string]string, error) {
	settings := map[string]string{
		"yarn.timeline-service.enabled":     "true",
		"yarn.timeline-service.store-class": "org.apache.hadoop.yarn.server.timeline.MemoryTimelineStore",
	}
	return settings, assignPorts(settings, "127.0.0.1", TimelineAddress, "yarn.timeline-service.address")
}

// TimelineServer returns Hadoop's ApplicationHistoryServer, not yet started. With Kerberos it has the ResourceManager's principal.
func (c *Cluster) TimelineServer() (*Daemon, error) {
	var settings []string
	if c.Kerberos {
		const prefix = "-Dyarn.timeline-service."
		settings = []string{
			prefix + "principal=${yarn.resourcemanager.principal}", prefix + "keytab=${yarn.resourcemanager.keytab}",
			prefix + "http-authentication.kerberos.principal=*",
			prefix + "http-authentication.kerberos.keytab=${hadoop.http.authentication.kerberos.keytab}",
		}
	}
	const class = "org.apache.hadoop.yarn.server.applicationhistoryservice.ApplicationHistoryServer"
	return c.hdfsDaemon("TimelineServer", class, c.Settings[TimelineAddress], settings...)
}
