package store

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"heddle/internal/pb/storepb"
	"heddle/internal/record"
	"heddle/internal/rm/core"
	"heddle/internal/yarn"
)

var newFixture = flag.Bool("new-fixture", false, "write the fixture of the current format, unless there is one")

func (r *rig) saveSamples() *rig {
	check(r.t, r.open().SaveAMRMKeys(sampleKeys))
	return r.save(sampleWrites()...)
}

func (r *rig) checkSamples() {
	r.t.Helper()
	same(r.t, r.stored.Apps, []core.StoredApp{sampleLive(1), sampleUnmanaged(2)})
	same(r.t, r.stored.Nodes, []core.NodeRecord{{ID: sampleNodes[0]}, {ID: sampleNodes[1]}})
	same(r.t, r.AMRMKeys(), sampleKeys)
	ended, err := r.Ended(appID(3))
	check(r.t, err)
	same(r.t, ended, sampleEnded(3))
	filter := yarn.AppFilter{Tags: []string{"b"}, Users: []string{"ann"}, Types: []string{"spark"}, States: []yarn.AppState{yarn.AppFinished}}
	same(r.t, r.list(filter), []int{3})
}

func TestEverythingSurvivesARestart(t *testing.T) {
	r := newRig(t).saveSamples().open()
	r.checkSamples()
	same(t, r.logged.String(), "")
}

func TestFieldsYoungerThanTheFixtureSurviveToo(t *testing.T) {
	r := newRig(t).open().save(submit(fullLive(1)), core.Write{Ended: fullEnded(3)}).save(core.Write{Labelling: &sampleLabelling}).open()
	same(t, r.stored.Apps, []core.StoredApp{fullLive(1)})
	same(t, r.stored.Labelling, sampleLabelling)
	ended, err := r.Ended(appID(3))
	check(t, err)
	same(t, ended, fullEnded(3))
	same(t, r.save(core.Write{Node: new(fullNode())}).open().stored.Nodes, []core.NodeRecord{fullNode()})
	same(t, r.save(core.Write{Labelling: &yarn.Labelling{}}).open().stored.Labelling, yarn.Labelling{})
}

// A field that is added to a record fails here until the samples, and so the round trip, cover it.
func TestSamplesSetEveryField(t *testing.T) {
	set := map[string]bool{}
	var visit func(path string, v reflect.Value)
	visit = func(path string, v reflect.Value) {
		set[path] = set[path] || !v.IsZero()
		switch {
		case v.Kind() == reflect.Slice || v.Kind() == reflect.Map:
			for _, item := range v.Seq2() {
				visit(path, item)
			}
		case v.Kind() == reflect.Struct && v.Type() != reflect.TypeFor[time.Time]() && v.Type() != reflect.TypeFor[yarn.Token]():
			for field, value := range v.Fields() {
				visit(path+"."+field.Name, value)
			}
		}
	}
	visit("live", reflect.ValueOf([]core.StoredApp{fullLive(1), withEmptyLabel(2)}))
	visit("ended", reflect.ValueOf(*fullEnded(3)))
	visit("node", reflect.ValueOf(fullNode()))
	maps.DeleteFunc(set, func(_ string, isSet bool) bool { return isSet })
	same(t, slices.Sorted(maps.Keys(set)), []string{
		"ended.Attempts.Info.Constraints",    // an AM gives them again when it registers
		"ended.Containers.Records.FirstPeak", // only a live container has one
		"ended.Report.AMRMToken",             // a secret
		"ended.Report.ClientToAMToken",       // made for each caller
		"live.AppRecord.Attempts.Info.Constraints",
		"live.Submission.AMAsks.Priority", // package wire sets it to 0
		"node.Gone",                       // deletes the record
	})
}

const fixtureCluster = 4_000_000_000_000 // in 2096, so that the next start's timestamp shows it

func TestFormat1Opens(t *testing.T) {
	if *newFixture {
		writeFixture(t)
	}
	packed, err := os.ReadFile("testdata/format-1.db.gz")
	check(t, err)
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	data, err := io.ReadAll(unpacker)
	check(t, err)
	r := rigAt(t, t.TempDir())
	check(t, os.WriteFile(r.file(), data, 0o600))

	r.open().checkSamples()
	same(t, []int64{r.stored.Epoch, r.stored.Cluster}, []int64{42, fixtureCluster + 1})

	// The count and the index by end are only read by pruning.
	later := sampleEnded(4)
	later.Report.Finished = at(99)
	r.save(core.Write{Ended: later}).Store.settings.MaxEnded = 1
	(&writer{Store: r.Store, update: r.db.update}).prune()
	same(t, r.list(yarn.AppFilter{}), []int{4})
	same(t, r.count(bucketByTerm), 5)
	r.checkUsageBeginsNow()
	same(t, r.logged.String(), "")
}

func (r *rig) setFixtureStart() *rig {
	for _, p := range startKeys {
		check(r.t, r.db.update(func(t txn) error { return t.put(p, &storepb.Start{Epoch: 41, ClusterTimestamp: fixtureCluster}) }))
	}
	return r
}

func writeFixture(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(newRig(t).saveSamples().setFixtureStart().bytes())
	check(t, err)
	check(t, packer.Close())
	createFixture(t, fmt.Sprintf("format-%d.db.gz", format), packed.Bytes())
}

// createFixture never replaces one.
func createFixture(t *testing.T, name string, data []byte) {
	if _, err := os.Stat("testdata/" + name); err != nil {
		check(t, os.WriteFile("testdata/"+name, data, 0o644))
	}
}

func TestResourceTypesMayChange(t *testing.T) {
	r := newRig(t).saveSamples()
	r.types = yarn.ResourceTypes{"licence", "fpga"}
	app := r.open().stored.Apps[0]
	same(t, app.Submission.AMAsks[0].Size, yarn.Resource{2000, 2, 4})
	same(t, app.Attempts[0].AM.Size, yarn.Resource{2048, 2, 4})
	same(t, r.logCount("application=application_1700000000000_0001 types=[yarn.io/gpu]"), 1)

	r.types = sampleTypes
	r.open().checkSamples()
}

// frame seals any bytes in any format.
func frame(p recordKey, version record.Format, body []byte) []byte {
	rest := append([]byte{byte(version)}, body...)
	checksum := crc32.Checksum(append([]byte(string(p.kind)+p.key), rest...), crc32.MakeTable(crc32.Castagnoli))
	return append(binary.BigEndian.AppendUint32(nil, checksum), rest...)
}

func TestEveryChangeToARecordIsNoticed(t *testing.T) {
	p := appRecordKey(kindEnded, appID(3))
	record, err := p.seal(codec{sampleTypes}.encodeEnded(sampleEnded(3)))
	check(t, err)
	for i := range record {
		changed := bytes.Clone(record)
		changed[i] ^= 2
		failsWith(t, p.unseal(changed, &storepb.EndedApp{}), "checksum")
		failsWith(t, p.unseal(record[:i], &storepb.EndedApp{}), "checksum")
	}
	failsWith(t, appRecordKey(kindEnded, appID(4)).unseal(record, &storepb.EndedApp{}), "checksum")
	failsWith(t, appRecordKey(kindLive, appID(3)).unseal(record, &storepb.LiveApp{}), "checksum")
}

// FuzzDecode gives bodies a right checksum, or nothing would get past it. What decodes must be stable when stored again.
func FuzzDecode(f *testing.F) {
	c, id, live := codec{sampleTypes}, appID(1), sampleLive(1)
	p := appRecordKey(kindLive, id)
	seed := func(record []byte, err error) {
		check(f, err)
		f.Add(record[5:])
	}
	seed(p.seal(c.encodeSubmission(&live.Submission)))
	seed(p.seal(c.encodeLive(&live.AppRecord)))
	seed(p.seal(c.encodeEnded(sampleEnded(1))))
	seed(p.seal(encodeKeys(sampleKeys)))
	s := newRig(f).open().Store
	f.Fuzz(func(t *testing.T, body []byte) {
		record := frame(p, format, body)
		_ = p.unseal(body, &storepb.Start{})
		if keys := new(storepb.Keys); p.unseal(record, keys) == nil {
			same(t, decodeKeys(encodeKeys(decodeKeys(keys))), decodeKeys(keys))
		}
		if ended := new(storepb.EndedApp); p.unseal(record, ended) == nil {
			app := c.decodeEnded(id, ended)
			same(t, c.decodeEnded(id, c.encodeEnded(app)).Attempts, app.Attempts)
		}
		for _, raw := range []rawApp{
			{live: rawRecord{p, record}},
			{live: rawRecord{p, frame(p, format, nil)}, submission: rawRecord{p, record}},
		} {
			var app core.StoredApp
			if _, err := s.loadApp(&raw, &app); err == nil {
				again, _, err := c.decodeSubmission(c.encodeSubmission(&app.Submission))
				check(t, err)
				same(t, again.AMAsks, app.Submission.AMAsks)
			}
		}
	})
}

func TestAnEmptyLabelIsStored(t *testing.T) {
	r := newRig(t).open().save(submit(withEmptyLabel(1))).open()
	same(t, r.stored.Apps, []core.StoredApp{withEmptyLabel(1)})
}
