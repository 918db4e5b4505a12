package am

import (
	"errors"
	"fmt"
	"net"
	"os"

	"heddle/internal/auth"
	"heddle/internal/client"
	"heddle/internal/yarn"
)

// Container is the one that this process runs in as a master.
type Container struct {
	Host  string
	Token yarn.Token // for Register

	id, nodeHTTP string
}

// OwnContainer reads what the node has left in the environment.
func OwnContainer() (Container, error) {
	path := os.Getenv("HADOOP_TOKEN_FILE_LOCATION")
	if path == "" {
		return Container{}, errors.New("HADOOP_TOKEN_FILE_LOCATION is not set; an ApplicationMaster must be started by YARN")
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return Container{}, err
	}
	credentials, err := auth.ParseCredentials(file)
	if err != nil {
		return Container{}, fmt.Errorf("%s: %w", path, err)
	}
	token, found := credentials.Token(auth.MasterKind)
	if !found {
		return Container{}, fmt.Errorf("%s has no %s, so this container is not an ApplicationMaster's", path, auth.MasterKind)
	}
	host := os.Getenv("NM_HOST")
	return Container{
		Host: host, Token: token, id: os.Getenv("CONTAINER_ID"), nodeHTTP: net.JoinHostPort(host, os.Getenv("NM_HTTP_PORT")),
	}, nil
}

// Log names one of the container's logs.
func (c Container) Log(file string) client.Log { return client.LogAt(c.nodeHTTP, c.id, file) }
