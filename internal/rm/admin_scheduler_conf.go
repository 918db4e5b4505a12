package rm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"heddle/internal/auth/acl"
	"heddle/internal/conf"
	"heddle/internal/rm/core"
	"heddle/internal/rm/internalapi"
	"heddle/internal/rm/rest"
	"heddle/internal/rm/schedconf"
	"heddle/internal/rm/store"
	"heddle/internal/sched"
	"heddle/internal/sched/capacity/mapping"
	"heddle/internal/webapp"
	"heddle/internal/yarn"
)

// schedulerConf serves /scheduler-conf. A change is validated as a refresh is, then stored, and then applied, all under the lock
// of the adminService. So each is made on top of the one before, and no application enters a queue that a crash would forget.
// Hadoop: RMWebServices.updateSchedulerConfiguration, and MutableCSConfigurationProvider.
type schedulerConf struct {
	*adminService
	settings *schedconf.Settings // nil if the queue file is the source
	store    *store.Store
	confPage webapp.Conf
	current  atomic.Pointer[schedconf.Revision] // written under mu
}

func newSchedulerConf(admin *adminService, s Settings, state *store.Store) *schedulerConf {
	c := &schedulerConf{adminService: admin, settings: s.mutable, store: state, confPage: s.web.Conf}
	c.current.Store(s.revision)
	if s.mutable != nil {
		admin.mutable = c
	}
	return c
}

// These start with Hadoop's words.
var (
	errNotMutable = yarn.ErrRefused.Errorf("Configuration change only supported by mutable configuration store. Set " +
		schedconf.StoreKey + " to leveldb, and restart the ResourceManager; or edit the queue file, and run `heddle rmadmin -refreshQueues`")
	errNotCapacity = yarn.ErrRefused.Errorf("Configuration change only supported by MutableConfScheduler. " +
		"Only the queues of CapacityScheduler can be changed by API; edit the queue file, and run `heddle rmadmin -refreshQueues`")
	errMutable = yarn.ErrRefused.Errorf("Scheduler configuration is mutable. refreshQueues is not allowed in this scenario. " +
		"Change the queues with `heddle schedulerconf`, whose -format puts the queue file in their place, and which takes --dry-run")
)

var errClosed = yarn.ErrAccessDenied.Errorf("Nobody may change the queues by API while " + schedconf.PolicyKey +
	" names a class that Heddle lacks. Remove that setting, and restart the ResourceManager")

// An author is the caller of a route.
type author struct {
	acl.User
	isAdmin bool // in yarn.admin.acl
}

// admit fails unless the configuration is mutable, and the caller is an administrator or may be one of a queue.
func (s *schedulerConf) admit(ctx context.Context, forQueueAdmins bool) (by author, err error) {
	by.User, err = callerUser(ctx, s.users)
	if err != nil {
		return by, err
	}
	s.loop.read(func(c *core.Core) { by.isAdmin = c.IsAdmin(by.User) })
	switch {
	case !by.isAdmin && (!forQueueAdmins || s.settings == nil || !s.settings.QueueAdmins || !s.aclsEnabled):
		return by, yarn.ErrAccessDenied.Errorf("Only admins can carry out this operation. Add %s to yarn.admin.acl", by.Name)
	case s.startRules.Name != sched.CapacityScheduler:
		return by, errNotCapacity
	case s.settings == nil:
		return by, errNotMutable
	}
	return by, nil
}

// Current implements rest.SchedulerConf.
func (s *schedulerConf) Current(ctx context.Context) (schedconf.Revision, error) {
	if _, err := s.admit(ctx, false); err != nil {
		return schedconf.Revision{}, err
	}
	current := s.current.Load()
	return schedconf.Revision{Version: current.Version, Values: s.withoutSecrets(current.Values)}, nil
}

// History implements rest.SchedulerConf.
func (s *schedulerConf) History(ctx context.Context) ([]schedconf.Change, error) {
	if _, err := s.admit(ctx, false); err != nil {
		return nil, err
	}
	_, release, err := s.reader.admit(ctx, readCost{history: true})
	if err != nil {
		return nil, err
	}
	defer release()
	history, err := s.store.SchedulerConfHistory(s.current.Load().Version)
	for _, change := range history {
		for i, edit := range change.Edits {
			if s.isSecret(edit.Key) {
				change.Edits[i] = schedconf.Edit{Key: edit.Key, From: masked(edit.From), To: masked(edit.To)}
			}
		}
	}
	return history, err
}

// isSecret tells the secrets that a queue file may hold as variables. The scheduler's own settings are none, whatever a queue is called.
func (s *schedulerConf) isSecret(key string) bool {
	return !isQueueSetting(key) && s.confPage.IsSecret(key)
}

func masked(value string) string {
	if value == "" {
		return ""
	}
	return webapp.Masked
}

func (s *schedulerConf) withoutSecrets(values schedconf.Values) schedconf.Values {
	shown := make(schedconf.Values, len(values))
	for key, value := range values {
		if s.isSecret(key) {
			value = masked(value)
		}
		shown[key] = value
	}
	return shown
}

func isQueueSetting(key string) bool {
	return slices.ContainsFunc(queueSettingPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// A proposedConf is a version that has passed the validator.
type proposedConf struct {
	values   schedconf.Values
	queues   sched.Config
	warnings []string // of the properties that change
}

// Validate implements rest.SchedulerConf.
func (s *schedulerConf) Validate(ctx context.Context, request rest.ConfRequest) (values schedconf.Values, warnings []string, err error) {
	err = s.withProposal(ctx, request, false, func(_ author, p *proposedConf) {
		values = s.withoutSecrets(p.values)
		warnings = p.warnings
	})
	return values, warnings, err
}

// preview says what Change would do, and to whom.
func (s *schedulerConf) preview(ctx context.Context, request rest.ConfRequest) (preview internalapi.Preview, err error) {
	var settings sched.Settings
	var current, next sched.Config
	err = s.withProposal(ctx, request, false, func(_ author, p *proposedConf) {
		settings = s.sched
		current = s.queues
		next = p.queues
		preview.Warnings = p.warnings
	})
	if err == nil {
		s.compare(&preview, settings, current, next)
	}
	return preview, err
}

// Change implements rest.SchedulerConf.
func (s *schedulerConf) Change(ctx context.Context, request rest.ConfRequest) (warnings []string, err error) {
	var details []any
	var commitErr error
	err = s.withProposal(ctx, request, request.Action == schedconf.ActionUpdate, func(by author, p *proposedConf) {
		if s.settings.Closed {
			commitErr = errClosed
			return
		}
		next := s.current.Load().Next(p.values, by.Name, request.Action, time.Now())
		commitErr = s.commit(context.WithoutCancel(ctx), next, p.queues)
		details = []any{"version", s.current.Load().Version, "edits", s.describe(next.Change.Edits)}
		warnings = p.warnings
	})
	err = errors.Join(err, commitErr)
	audit(ctx, s.log, request.Action+"SchedulerConfiguration", err, details...)
	return warnings, err
}

// refreshFromFile is refreshQueues for an administrator. As in Hadoop it is refused, unless the queues still follow the file.
func (s *schedulerConf) refreshFromFile(ctx context.Context) error {
	if !s.current.Load().FollowsFile {
		return errMutable
	}
	by, err := callerUser(ctx, s.users)
	if err != nil {
		return err
	}
	var commitErr error
	err = s.reload(func(c *conf.Config) error {
		current := s.current.Load()
		if !current.FollowsFile { // a change has taken the lock first
			return errMutable
		}
		values, err := fileValues(c)
		if err != nil {
			return err
		}
		p, err := s.validate(c, values, values)
		if err != nil {
			return err
		}
		next := current.Next(values, by.Name, schedconf.ActionFormat, time.Now())
		next.Revision.FollowsFile = true
		commitErr = s.commit(context.WithoutCancel(ctx), next, p.queues)
		for _, warning := range p.warnings {
			s.log.Warn(warning)
		}
		return nil
	})
	return errors.Join(err, commitErr)
}

// describe is for the audit log. The history has all the edits.
func (s *schedulerConf) describe(edits []schedconf.Edit) string {
	const shown = 20
	var parts []string
	for _, edit := range edits[:min(len(edits), shown)] {
		if s.isSecret(edit.Key) {
			edit.To = masked(edit.To)
		}
		parts = append(parts, fmt.Sprintf("%s=%.200s", edit.Key, edit.To))
	}
	if len(edits) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(edits)-shown))
	}
	return strings.Join(parts, "; ")
}

// commit needs s.mu. Values that have not changed make no version, but are applied, since the site's files may have changed.
func (s *schedulerConf) commit(ctx context.Context, next *schedconf.Commit, queues sched.Config) error {
	before := s.current.Load()
	isNew := len(next.Change.Edits) > 0
	if isNew {
		if err := s.save(next); err != nil {
			return err
		}
	}
	_, err := callFirst(ctx, s.loop, s.reconfiguration(ctx, queues))
	switch {
	case err == nil:
		s.queues = queues
		return nil
	case errors.Is(err, errStopping), errors.Is(err, errStoppedMidway):
		return errStoppedMidway
	case isNew: // an application has entered a queue since the validation
		undo := next.Revision.Next(before.Values, next.Change.User, schedconf.ActionRollback, time.Now())
		undo.Revision.FollowsFile = before.FollowsFile
		if err := s.save(undo); err != nil {
			return err
		}
	}
	return fmt.Errorf("nothing was changed:\n%w", err)
}

func (s *schedulerConf) save(next *schedconf.Commit) error {
	if err := s.store.SaveSchedulerConf(next); err != nil {
		return fmt.Errorf("%w. It is not in effect, but may be after a restart: %w", errNotYetStored, err)
	}
	s.current.Store(&next.Revision)
	return nil
}

// withProposal validates a request, and calls use with s.mu held. The body is read only from a caller who may send one, and
// before the lock is taken.
func (s *schedulerConf) withProposal(
	ctx context.Context, request rest.ConfRequest, forQueueAdmins bool, use func(author, *proposedConf),
) error {
	by, err := s.admit(ctx, forQueueAdmins)
	if err != nil {
		return err
	}
	var update *schedconf.Update
	if request.Action == schedconf.ActionUpdate {
		update, err = request.ReadUpdate()
		if err != nil {
			return err
		}
	}
	return s.reload(func(c *conf.Config) error {
		var p *proposedConf
		if update != nil {
			p, err = s.proposeUpdate(c, update, by)
		} else {
			p, err = s.proposeWhole(c, request)
		}
		if err == nil {
			use(by, p)
		}
		return err
	})
}

// proposeWhole is for a format or a rollback. Neither has values that an operator has not written, or that have not been checked.
func (s *schedulerConf) proposeWhole(c *conf.Config, request rest.ConfRequest) (*proposedConf, error) {
	current := s.current.Load()
	var values schedconf.Values
	var err error
	if request.Action == schedconf.ActionFormat {
		values, err = fileValues(c)
	} else {
		history, historyErr := s.store.SchedulerConfHistory(current.Version)
		values, err = current.At(request.Version, history)
		err = errors.Join(historyErr, err)
	}
	if err != nil {
		return nil, err
	}
	return s.validate(c, values, values.ReplacingAll(current.Values))
}

func (s *schedulerConf) proposeUpdate(c *conf.Config, update *schedconf.Update, by author) (*proposedConf, error) {
	current := s.current.Load().Values
	if !by.isAdmin {
		if err := s.checkNamedQueues(update, by); err != nil {
			return nil, err
		}
	}
	values, applyErr := update.Apply(current)
	if !by.isAdmin {
		if err := schedconf.CheckScope(current, values, s.administeredBy(by)); err != nil {
			return nil, errOutOfScope(err)
		}
	}
	errs := []error{applyErr}
	for _, edit := range schedconf.Diff(current, values) {
		if edit.To != "" && !isQueueSetting(edit.Key) {
			errs = append(errs, &conf.Error{
				At: conf.Property{Name: edit.Key}, Problem: "it is not a setting of the scheduler's queues",
				Fix: "start it with yarn.scheduler.capacity., or set it in yarn-site.xml",
			})
			values[edit.Key] = edit.From
		}
	}
	// The validator's messages quote values, so it must not see those that CheckChange refuses.
	if err := c.CheckChange(current, values, ClassKey, mapping.JSONFileKey); err != nil {
		return nil, errors.Join(append(errs, err)...)
	}
	p, err := s.validate(c, values, values)
	if err := errors.Join(append(errs, err)...); err != nil {
		return nil, err
	}
	if !by.isAdmin {
		err = s.checkNoCapture(p)
	}
	return p, err
}

// validate checks the values that the scheduler is to load, and gives those to store.
func (s *schedulerConf) validate(c *conf.Config, values, loaded schedconf.Values) (*proposedConf, error) {
	if err := values.CheckSize(); err != nil {
		return nil, err
	}
	queues, warnings, err := s.loadNextQueues(WithStoredQueues(c, loaded))
	if err == nil {
		s.loop.scan(func(c *core.Core, lock sched.ReadLock) { err = c.Compatible(queues, lock) })
	}
	if err != nil {
		return nil, err
	}
	p := &proposedConf{values: values, queues: queues}
	current := s.current.Load().Values
	for _, warning := range warnings {
		if key := warning.At.Name; key == "" || values[key] != current[key] {
			p.warnings = append(p.warnings, warning.Error())
		}
	}
	return p, nil
}

// confOf gives the site's configuration as /conf shows it: with the stored value of each property that the store overrides.
func (s *schedulerConf) confOf(site *conf.Config) *conf.Config {
	current := s.current.Load()
	if current == nil {
		return site
	}
	overriding := schedconf.Values{}
	for _, key := range site.Names("") {
		if value, stored := current.Values[key]; stored && isQueueSetting(key) {
			overriding[key] = value
		}
	}
	shown, _ := WithStoredQueues(site, overriding).With(CapacityFile) // the values cannot fail to load
	return shown
}
