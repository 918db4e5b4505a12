package jobhistory

import (
	"bytes"
	"context"
	"errors"
	"net/url"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"heddle/internal/pb/field"
	"heddle/internal/rpc"
)

const protocolName = "org.apache.hadoop.mapreduce.v2.api.HSClientProtocolPB"

// methods are those of HSClientProtocol, except for the delegation tokens', which need Kerberos.
func (s *Server) methods() rpc.Methods {
	methods := rpc.Methods{}
	for _, name := range []string{
		"getJobReport", "getTaskReport", "getTaskReports", "getTaskAttemptReport", "getTaskAttemptCompletionEvents",
		"getCounters", "getDiagnostics", "killJob", "killTask", "killTaskAttempt", "failTaskAttempt",
	} {
		methods[name] = func(ctx context.Context, request []byte) (proto.Message, error) {
			reply, err := s.call(ctx, name, request)
			if _, fromJVM := errors.AsType[*rpc.Error](err); err != nil && !fromJVM {
				err = &rpc.Error{Class: "java.io.IOException", Message: err.Error()}
			}
			if name == "getJobReport" {
				reply = s.withOwnLink(reply)
			}
			message := new(emptypb.Empty)
			message.ProtoReflect().SetUnknown(reply)
			return message, err
		}
	}
	return methods
}

func (s *Server) call(ctx context.Context, method string, delimited []byte) (reply []byte, err error) {
	request, n := protowire.ConsumeBytes(delimited)
	if n < 0 {
		return nil, protowire.ParseError(n)
	}
	j, err := s.readyJVM(ctx)
	if err != nil {
		return nil, err
	}
	err = j.client.CallBytes(ctx, method, request, func(encoded []byte) error {
		reply = bytes.Clone(encoded)
		return nil
	})
	return reply, err
}

// withOwnLink makes the tracking URL in a GetJobReportResponseProto lead to our web port, and not to the JVM's. It appends the
// field, since protobuf merges a message that is repeated, and takes the last value of a string.
func (s *Server) withOwnLink(reply []byte) []byte {
	const jobReport, trackingURL = 1, 11
	for response := field.Read(reply); response.Next(); {
		if response.Tag != jobReport<<3|field.Nested {
			continue
		}
		for report := field.Read(response.Bytes); report.Next(); {
			if report.Tag != trackingURL<<3|field.Nested {
				continue
			}
			if link, err := url.Parse(string(report.Bytes)); err == nil {
				return field.Text(reply, jobReport, field.Text(nil, trackingURL, s.linkTo(link.Path)))
			}
		}
	}
	return reply
}
