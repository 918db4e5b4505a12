package yarn

// HadoopVersion is the release of Hadoop whose protocols and commands Heddle follows. The daemons give it as their
// version at a node's registration, where Hadoop's daemons can be set to demand a minimum.
const HadoopVersion = "3.5.0"

// NotAvailable is what Hadoop's reports show in place of a host, a URL or a text that is not known.
const NotAvailable = "N/A"
