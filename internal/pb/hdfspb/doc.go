// Package hdfspb holds the messages that an HDFS client exchanges with NameNodes and DataNodes.
package hdfspb
