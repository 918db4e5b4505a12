// Package recoverypb holds the records in the state store of Hadoop's ResourceManager. Heddle only reads them.
package recoverypb
