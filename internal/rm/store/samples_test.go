package store

import (
	"time"

	"heddle/internal/auth"
	"heddle/internal/rm/core"
	"heddle/internal/sched"
	"heddle/internal/yarn"
)

// The samples set every field, and are what testdata/format-1.db.gz holds. Their values must not change.

var (
	sampleTypes = yarn.ResourceTypes{"yarn.io/gpu", "licence"}
	sampleNodes = []yarn.NodeID{{Host: "::1", Port: 8041}, {Host: "n1.example", Port: 45454}}
	sampleKeys  = auth.Keys{
		Current: yarn.MasterKey{ID: -7, Bytes: []byte("current!")},
		Next:    yarn.MasterKey{ID: -6, Bytes: []byte("next key")},
	}
)

func appID(n int) yarn.AppID { return yarn.AppID{Cluster: 1_700_000_000_000, Seq: int32(n)} }

func at(ms int64) time.Time { return time.UnixMilli(1_700_000_000_000 + ms) }

func sampleAttempts(id yarn.AppID) []core.AttemptRecord {
	return []core.AttemptRecord{{
		Number: 1, State: yarn.AttemptFailed, Started: at(11), Launched: at(12), Finished: at(13),
		AM: core.AMRecord{
			ID:   yarn.NewContainerID(yarn.AttemptID{App: id, Number: 1}, 3, 14),
			Node: sampleNodes[1], NodeHTTP: "n1.example:8042", Size: yarn.Resource{2048, 2, 3, 4},
		},
		Info:        yarn.RegisterAMRequest{Host: "master.example", RPCPort: 15, TrackingURL: "http://master.example:4040"},
		Diagnostics: "not UTF-8: \xff", ExitStatus: yarn.ExitPhysicalMemory, Counts: true,
	}, {Number: 2, State: yarn.AttemptScheduled, Started: at(16)}}
}

func sampleLive(n int) core.StoredApp {
	id := appID(n)
	return core.StoredApp{
		Submission: yarn.Submission{
			ID: id, Name: "naïve", Type: "SPARK", Queue: "etl", Tags: []string{"a", "b"}, Priority: 5, HasPriority: true, Label: "ssd",
			AMAsks: []yarn.ResourceRequest{
				{RequestID: 6, ResourceName: yarn.Anywhere, Size: yarn.Resource{2000, 2, 3, 4}, Count: 1, NoRelaxLocality: true, Label: "ssd"},
			},
			AM: yarn.ContainerLaunchContext{
				Resources: map[string]yarn.LocalResource{"app.jar": {
					URL:  yarn.URL{Scheme: "hdfs", UserInfo: "ann", Host: "nn", Port: 8020, Path: "/app.jar"},
					Size: 7, TimestampMS: 8, Type: yarn.ResourcePattern, Visibility: yarn.VisibilityPrivate, Pattern: "lib/.*",
				}},
				Credentials: []byte("HDTS\x00\x00\x00"), ServiceData: map[string][]byte{"shuffle": {9}},
				Env: map[string]string{"HOME": "/home/ann"}, Command: []string{"java", "Main"},
				ACLs:  yarn.AppACLs{View: new("bob staff"), Modify: new(" ")},
				Retry: &yarn.ContainerRetryContext{Policy: yarn.RetryOnAllErrors, MaxRetries: 1},
			},
			MaxAttempts: 3, FailureValidity: time.Minute, KeepContainers: true, Lifetime: time.Hour,
			LogAggregation: yarn.LogAggregationContext{
				Include: "i", Exclude: "e", RolledInclude: "ri", RolledExclude: "re", PolicyClass: "c", PolicyParams: "p",
			},
		},
		AppRecord: core.AppRecord{
			ID: id, User: "ann", Queue: "root.etl", Priority: -4, Submitted: at(10), Expires: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
			Attempts: sampleAttempts(id), Usage: core.ResourceTime{MemorySeconds: 17.5, VCoreSeconds: 0.25},
		},
	}
}

func sampleUnmanaged(n int) core.StoredApp {
	return core.StoredApp{
		Submission: yarn.Submission{ID: appID(n), Name: "shell", Type: "YARN", Queue: "default", Unmanaged: true},
		AppRecord:  core.AppRecord{ID: appID(n), User: "bob", Queue: "root.default", Submitted: at(18)},
	}
}

func sampleEnded(n int) *core.EndedApp {
	id := appID(n)
	return &core.EndedApp{
		Report: yarn.AppReport{
			ID: id, User: "ann", Queue: "root.etl", Name: "nightly", Type: "SPARK", Tags: []string{"a", "b"}, Priority: 20, Unmanaged: true,
			State: yarn.AppFinished, FinalStatus: yarn.StatusFailed, Progress: 0.5, Diagnostics: "it threw",
			Submitted: at(21), Launched: at(22), Finished: at(23), Expires: at(24),
			Attempt: yarn.AttemptID{App: id, Number: 2}, Host: "master.example", RPCPort: -1,
			TrackingURL: "http://rm/proxy", OriginalTrackingURL: "http://history",
			Usage: yarn.Usage{
				Containers: 25, ReservedContainers: 26, Used: yarn.Resource{27, 28, 29}, Reserved: yarn.Resource{30, 31, 0, 32},
				MemorySeconds: 33, VCoreSeconds: 34, QueuePercent: 35, ClusterPercent: 36,
			},
			LogStatus: yarn.LogsSucceeded,
		},
		ACLs:     yarn.AppACLs{View: new(""), Modify: new("bob")},
		Attempts: sampleAttempts(id),
		Waited:   []core.Waited{{Reason: sched.AMLimit, For: 37 * time.Microsecond}},
	}
}

// These add the fields that are younger than the fixture.

var (
	samplePreempted = yarn.Preempted{Size: yarn.Resource{40, 41, 42}, Containers: 43, AMs: 44, MemorySeconds: 45, VCoreSeconds: 46}
	sampleLabelling = yarn.Labelling{
		Labels: []yarn.Label{{Name: "ssd", Exclusive: true}, {Name: "gpu"}},
		Nodes:  []yarn.NodeLabel{{Node: sampleNodes[1], Label: "ssd"}, {Node: yarn.NodeID{Host: "n2"}, Label: "gpu"}},
	}
)

// sampleFigures has consecutive numbers.
func sampleFigures(first float64) (f core.Figures) {
	for i, figure := range f.Fields() {
		*figure = first + float64(i)
	}
	return f
}

func fullLive(n int) core.StoredApp {
	app := sampleLive(n)
	app.Preempted = samplePreempted
	app.UsageUntil = at(47).Add(48)
	app.Usage.GPUSeconds = 60
	app.Totals = sampleFigures(61)
	app.ClientToAMKey = []byte("client key")
	member := yarn.NewContainerID(yarn.AttemptID{App: app.ID, Number: 2}, 1, 57)
	app.Gang = core.GangRecord{Granted: true, Size: 58, Members: []core.ContainerRange{{First: member, Count: 59}}}
	app.Submission.KeepTokens = true
	app.Submission.AM.TokensConf = []byte{0}
	app.Submission.AM.Retry = &yarn.ContainerRetryContext{
		Policy: yarn.RetryOnSpecificErrorCodes, ErrorCodes: []int32{3}, MaxRetries: 4, Interval: time.Second, FailuresValidity: time.Hour,
	}
	jar := app.Submission.AM.Resources["app.jar"]
	jar.UploadToSharedCache = true
	app.Submission.AM.Resources["app.jar"] = jar
	return app
}

func withEmptyLabel(n int) core.StoredApp {
	app := sampleUnmanaged(n)
	app.Submission.EmptyLabel = true
	return app
}

func fullNode() core.NodeRecord {
	return core.NodeRecord{
		ID: sampleNodes[1], Decommissioning: true, LeaveBy: at(49), FitBy: at(50),
		Given: core.SizeOverride{Size: yarn.Resource{51, 52, 53}, Own: yarn.Resource{54, 55, 0, 56}},
	}
}

func fullEnded(n int) *core.EndedApp {
	app := sampleWithContainers(n)
	app.Report.Label, app.Report.AMLabel, app.Report.Usage.Preempted = "ssd", "gpu", samplePreempted
	app.Report.EmptyLabel = true
	app.Totals = sampleFigures(61)
	app.Containers.LogNodes = yarn.LogNodes{Nodes: []yarn.LogNode{{ID: sampleNodes[1], HTTP: "m:8042"}}, Complete: true}
	return app
}

func submit(app core.StoredApp) core.Write {
	return core.Write{Submission: &app.Submission, App: &app.AppRecord}
}

func sampleWrites() []core.Write {
	return []core.Write{
		submit(sampleUnmanaged(2)), submit(sampleLive(1)), {Ended: sampleEnded(3)},
		{Node: &core.NodeRecord{ID: sampleNodes[1]}}, {Node: &core.NodeRecord{ID: sampleNodes[0]}},
	}
}
