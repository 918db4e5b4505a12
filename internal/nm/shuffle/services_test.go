package shuffle

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"heddle/internal/conf"
	"heddle/internal/listen"
	"heddle/internal/nm/dirs"
	"heddle/internal/nm/shuffle/spark"
	"heddle/internal/yarn"
)

func read(values map[string]string) (Settings, *conf.Reader) {
	r := conf.FromMap(values).Reader()
	return ReadSettings(r), r
}

func open(ctx context.Context, values map[string]string) (*Services, error) {
	settings, _ := read(values)
	return Open(ctx, settings, "127.0.0.1", listen.Access{}, func() dirs.Roots { return nil }, slog.New(slog.DiscardHandler))
}

func TestSettingsThatAreNotHonouredAreNamed(t *testing.T) {
	for _, c := range []struct {
		name, value, want string
		fatal             bool
	}{
		{listSetting, "timeline_collector", "no auxiliary service timeline_collector", false},
		{listSetting, "mapreduce_shuffle spark_shuffle", "not a service's name", false},
		{listSetting + ".spark_shuffle.class", "com.example.Shuffle", "com.example.Shuffle is not loaded", false},
		{"mapreduce.shuffle.no-such-thing", "8", "mapreduce.shuffle.no-such-thing", false},
		{"spark.shuffle.push.server.mergedShuffleFileManagerImpl", "x", "spark.shuffle.push", false},
		{"mapreduce.shuffle.port", "70000", "mapreduce.shuffle.port", true},
		{"mapreduce.shuffle.ssl.enabled", "true", "ssl.server.keystore.location", true},
		{"spark.network.crypto.enabled", "true", "spark.network.crypto.enabled", true},
	} {
		values := map[string]string{listSetting: "mapreduce_shuffle, spark_shuffle"}
		values[c.name] = c.value
		_, r := read(values)
		if said := fmt.Sprint(r.Err(), r.Warnings()); !strings.Contains(said, c.want) || (r.Err() != nil) != c.fatal {
			t.Errorf("%s=%s gives %s, want %q with fatal=%v", c.name, c.value, said, c.want, c.fatal)
		}
	}
}

func TestServicesOpenRefuseAndClose(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	s, err := open(ctx, map[string]string{listSetting: "mapreduce_shuffle", "mapreduce.shuffle.port": "0"})
	if err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- s.Run(ctx) }()

	number := fmt.Sprint(binary.BigEndian.Uint32(s.Meta()["mapreduce_shuffle"]))
	if _, bound, _ := net.SplitHostPort(s.listeners[0].Addr().String()); number != bound {
		t.Errorf("ApplicationMasters are told of port %s, and %s is open", number, bound)
	}
	_, err = open(ctx, map[string]string{listSetting: "spark_shuffle", "spark.shuffle.service.port": number})
	if err == nil || !strings.Contains(err.Error(), "spark.shuffle.service.port") {
		t.Errorf("a busy port gives %v, want its setting", err)
	}
	for name, want := range map[string]error{
		"spark_shuffle": yarn.ErrInvalidAuxService, "tez_shuffle": yarn.ErrInvalidAuxService, "mapreduce_shuffle": yarn.ErrRefused,
	} {
		err := s.StartApp(yarn.AppID{Cluster: 1, Seq: 1}, "alice", map[string][]byte{name: {9}})
		if !errors.Is(err, want) || !strings.Contains(err.Error(), name) {
			t.Errorf("asking for %s with bad data gives %v, want %v by name", name, err, want)
		}
	}
	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestServicesGoByTheirClass(t *testing.T) {
	own := t.TempDir()
	if err := conf.Write(filepath.Join(own, sparkFile), map[string]string{forSpark.portSetting: "7447"}); err != nil {
		t.Fatal(err)
	}
	const service = listSetting + "."
	settings, r := read(map[string]string{
		listSetting: "spark_shuffle,spark2_shuffle,spark3_shuffle,spark4_shuffle,tez_shuffle,hive_tez,timeline_collector,other",

		service + "spark2_shuffle.class":     forSpark.class,
		service + "spark3_shuffle.class":     forSpark.class,
		service + "spark3_shuffle.classpath": "/no/such/*:" + own,
		service + "spark4_shuffle.class":     forSpark.class,
		ownPrefix + "spark4_shuffle.port":    "7557",
		service + "tez_shuffle.class":        forMapReduce.class,
		service + "hive_tez.class":           forTez.class,
		service + "timeline_collector.class": collectorClass,
		service + "other.class":              "com.example.Other",
	})
	var got string
	for _, config := range settings.servers {
		got += fmt.Sprint(config.names, config.port, " ")
	}
	if got != "[spark_shuffle spark2_shuffle] 7337 [spark3_shuffle] 7447 [spark4_shuffle] 7557 [tez_shuffle] 13562 [hive_tez] 13563 " {
		t.Errorf("the servers are %s", got)
	}
	warnings := r.Warnings()
	if r.Err() != nil || len(warnings) != 2 || !strings.Contains(warnings[0].Fix, "spark2_shuffle.port") || warnings[1].Affects == "" {
		t.Errorf("got %v and %v", r.Err(), warnings)
	}
}

func TestAnExecutorIsRestoredToTheServiceOfItsApplication(t *testing.T) {
	settings, _ := read(map[string]string{listSetting: sparkName, forSpark.portSetting: "0"})
	second := settings.servers[0]
	second.names = []string{"spark2_shuffle"}
	settings.servers = append(settings.servers, second)
	roots := dirs.Roots{t.TempDir()}
	s, err := Open(t.Context(), settings, "127.0.0.1", listen.Access{}, func() dirs.Roots { return roots }, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	owner := dirs.Owner{User: "alice", App: yarn.AppID{Cluster: 1, Seq: 1}}
	executor := spark.Registration{App: owner.App, Executor: "1", Dirs: roots.Each(owner.AppDir() + "/blockmgr-1"), SubDirs: 64}
	if s.Restore(executor) == nil {
		t.Error("an executor is restored before its application")
	}
	if err := errors.Join(s.StartApp(owner.App, owner.User, map[string][]byte{"spark2_shuffle": nil}), s.Restore(executor)); err != nil {
		t.Error(err)
	}
}
