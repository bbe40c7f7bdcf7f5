import django.core.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import trust.models.agents


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Workspace",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_key", models.CharField(blank=True, editable=False, max_length=500)),
                ("file_values", models.JSONField(default=dict, editable=False)),
                ("slug", models.SlugField(max_length=100, unique=True)),
                ("name", models.CharField(blank=True, max_length=200)),
                (
                    "expiry_hours",
                    models.FloatField(default=72, help_text="0 means never.", verbose_name="default deadline (hours)"),
                ),
                (
                    "claim_hours",
                    models.FloatField(
                        default=168,
                        help_text="For an approved action that its agent never claims.",
                        verbose_name="approvals lapse after (hours)",
                    ),
                ),
                (
                    "heartbeat_schedule",
                    models.CharField(blank=True, help_text="Only stored. It wakes no agent.", max_length=200),
                ),
                (
                    "paused",
                    models.BooleanField(default=False, help_text="Refuses new proposals and holds approved work back."),
                ),
                ("sha", models.CharField(editable=False, max_length=64, verbose_name="configuration hash")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("is_active", models.BooleanField(default=True)),
                ("date_joined", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        django.db.models.functions.text.Lower("email"), name="one_user_per_email_in_any_case"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="AuditHead",
            fields=[
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="audit_head",
                        serialize=False,
                        to="trust.workspace",
                    ),
                ),
                ("seq", models.BigIntegerField(default=0)),
                (
                    "hash",
                    models.CharField(
                        default="0000000000000000000000000000000000000000000000000000000000000000", max_length=64
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ApprovalPolicy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_key", models.CharField(blank=True, editable=False, max_length=500)),
                ("file_values", models.JSONField(default=dict, editable=False)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("trigger", models.CharField(help_text="An action id, or a pattern such as billing.*", max_length=200)),
                (
                    "agent",
                    models.CharField(blank=True, help_text="An agent's slug. Blank is every agent.", max_length=100),
                ),
                ("condition", models.JSONField(blank=True, null=True)),
                (
                    "effect",
                    models.CharField(
                        choices=[("review", "Ask a person"), ("deny", "Refuse")], default="review", max_length=10
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                (
                    "required_approver",
                    models.JSONField(blank=True, default=list, help_text="Emails, groups or agent:SLUG."),
                ),
                ("quorum", models.PositiveSmallIntegerField(default=1, help_text="How many of them must approve.")),
                (
                    "four_eyes",
                    models.BooleanField(default=False, help_text="Bars whoever started it, or whom it acts for."),
                ),
                (
                    "require_sign_in",
                    models.BooleanField(default=False, help_text="Mailed links and Slack buttons cannot answer it."),
                ),
                (
                    "expiry_hours",
                    models.FloatField(
                        blank=True,
                        help_text="Blank is the workspace's; 0 is never.",
                        null=True,
                        verbose_name="deadline (hours)",
                    ),
                ),
                (
                    "on_expire",
                    models.CharField(
                        choices=[("expire", "Let it expire"), ("reject", "Reject it"), ("approve", "Approve it")],
                        default="expire",
                        max_length=10,
                        verbose_name="if nobody answers",
                    ),
                ),
                ("escalate", models.JSONField(blank=True, null=True)),
                ("notify", models.JSONField(blank=True, default=list)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="policies", to="trust.workspace"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "approval policies",
            },
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_key", models.CharField(blank=True, editable=False, max_length=500)),
                ("file_values", models.JSONField(default=dict, editable=False)),
                ("slug", models.SlugField(db_index=False, max_length=100)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("description", models.TextField(blank=True)),
                (
                    "autonomy_level",
                    models.PositiveSmallIntegerField(
                        default=2,
                        help_text="At 1 and 2 a person reviews every external action. At 3 to 5, only what a rule or policy holds.",
                    ),
                ),
                ("monthly_budget_usd", models.FloatField(blank=True, null=True, verbose_name="monthly budget (USD)")),
                (
                    "actions",
                    models.JSONField(
                        blank=True,
                        default=trust.models.agents.every_action,
                        help_text="The actions it may propose; * matches anything.",
                    ),
                ),
                (
                    "notify",
                    models.JSONField(
                        blank=True,
                        default=trust.models.agents.by_email,
                        help_text="Where its items are announced, beside the inbox.",
                    ),
                ),
                (
                    "withhold_links",
                    models.BooleanField(
                        default=False,
                        help_text="The agent gets no answer links for its requests, and cannot relay an answer.",
                    ),
                ),
                (
                    "paused",
                    models.BooleanField(
                        default=False, help_text="Refuses its proposals and holds its approved work back."
                    ),
                ),
                ("terminated", models.BooleanField(default=False, help_text="Ends its tokens, open items and runs.")),
                ("archived", models.BooleanField(default=False, editable=False)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="agents",
                        to="trust.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["slug"],
            },
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_key", models.CharField(blank=True, editable=False, max_length=500)),
                ("file_values", models.JSONField(default=dict, editable=False)),
                ("path", models.TextField()),
                ("sha256", models.CharField(max_length=64)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="documents", to="trust.workspace"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[^@:,]+\\Z", "A group's name cannot hold @, : or a comma."
                            )
                        ],
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="groups",
                        to="trust.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.CharField(max_length=64)),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("rejected", "Rejected"),
                            ("sent_back", "Sent Back"),
                            ("sampled", "Sampled"),
                            ("dodged", "Dodged"),
                        ],
                        max_length=10,
                    ),
                ),
                ("item_id", models.BigIntegerField(db_index=True)),
                ("rule_id", models.BigIntegerField(null=True)),
                ("agent_slug", models.CharField(blank=True, max_length=100)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="holds",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[("admin", "Admin"), ("approver", "Approver"), ("auditor", "Auditor")],
                        default="approver",
                        max_length=20,
                    ),
                ),
                ("is_active", models.BooleanField(default=True, verbose_name="active")),
                ("wants_email", models.BooleanField(default=True, verbose_name="notices by email")),
                ("groups", models.ManyToManyField(blank=True, related_name="members", to="trust.group")),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="members",
                        to="trust.workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "person",
                "verbose_name_plural": "people",
            },
        ),
        migrations.CreateModel(
            name="Delegation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("starts_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ends_at", models.DateTimeField()),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="delegations", to="trust.workspace"
                    ),
                ),
                (
                    "delegate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="delegations_held", to="trust.member"
                    ),
                ),
                (
                    "delegator",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="delegations_given", to="trust.member"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Meter",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=120)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="meters",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sha", models.CharField(max_length=64)),
                ("content", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="snapshots",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(blank=True, max_length=100)),
                ("hint", models.CharField(editable=False, max_length=20)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tokens",
                        to="trust.agent",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tokens",
                        to="trust.member",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="tokens", to="trust.workspace"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TrustRule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_key", models.CharField(blank=True, editable=False, max_length=500)),
                ("file_values", models.JSONField(default=dict, editable=False)),
                ("action", models.CharField(help_text="An action id, or a pattern such as billing.*", max_length=200)),
                (
                    "agent",
                    models.CharField(blank=True, help_text="An agent's slug. Blank is every agent.", max_length=100),
                ),
                (
                    "auto_approve_above",
                    models.FloatField(help_text="The least confidence, from 0 to 1, that passes unattended."),
                ),
                (
                    "enabled",
                    models.BooleanField(
                        default=False, help_text="While it is off, a person reviews this action at every level."
                    ),
                ),
                ("condition", models.JSONField(blank=True, null=True)),
                ("limits", models.JSONField(blank=True, default=list)),
                (
                    "sample_rate",
                    models.FloatField(default=0, help_text="The share of what would pass that a person checks anyway."),
                ),
                (
                    "suspended",
                    models.BooleanField(
                        default=False, help_text="Set when a spot check is rejected. No file lifts it."
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="rules", to="trust.workspace"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SuggestedRule",
            fields=[],
            options={
                "verbose_name": "suggestion",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("trust.trustrule",),
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("account", models.CharField(max_length=120)),
                ("item_id", models.BigIntegerField()),
                ("amount", models.FloatField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="usage",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("type", models.CharField(max_length=60)),
                ("at", models.DateTimeField()),
                ("item_id", models.BigIntegerField(null=True)),
                ("body", models.TextField()),
                ("seq", models.BigIntegerField(null=True)),
                ("hash", models.CharField(blank=True, max_length=64)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="trust.workspace",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("seq__isnull", True)), fields=["workspace", "id"], name="events_unsealed"
                    ),
                    models.Index(fields=["item_id"], name="events_by_item"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("seq__isnull", False)),
                        fields=("workspace", "seq"),
                        name="one_event_per_seq",
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.UniqueConstraint(fields=("workspace", "slug"), name="one_agent_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.CheckConstraint(
                condition=models.Q(("autonomy_level__range", (1, 5))), name="agent_level_is_1_to_5"
            ),
        ),
        migrations.AddConstraint(
            model_name="group",
            constraint=models.UniqueConstraint(fields=("workspace", "name"), name="one_group_per_name"),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(fields=["workspace", "fingerprint"], name="holds_by_input"),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(fields=["rule_id", "cause"], name="holds_by_rule"),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("workspace", "user"), name="one_membership_per_user"),
        ),
        migrations.AddConstraint(
            model_name="delegation",
            constraint=models.CheckConstraint(
                condition=models.Q(("ends_at__gt", models.F("starts_at"))),
                name="delegation_ends_after_it_starts",
                violation_error_message="A delegation must end after it starts.",
            ),
        ),
        migrations.AddConstraint(
            model_name="delegation",
            constraint=models.CheckConstraint(
                condition=models.Q(("delegate", models.F("delegator")), _negated=True),
                name="delegation_is_to_another",
                violation_error_message="Nobody can be their own delegate.",
            ),
        ),
        migrations.AddConstraint(
            model_name="meter",
            constraint=models.UniqueConstraint(fields=("workspace", "name"), name="one_meter_per_name"),
        ),
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(fields=("workspace", "sha"), name="one_snapshot_per_hash"),
        ),
        migrations.AddConstraint(
            model_name="token",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("agent__isnull", False), ("member__isnull", True)),
                    models.Q(("agent__isnull", True), ("member__isnull", False)),
                    _connector="OR",
                ),
                name="token_has_one_owner",
                violation_error_message="A token belongs to one person or to one agent.",
            ),
        ),
        migrations.AddIndex(
            model_name="usage",
            index=models.Index(fields=["workspace", "account", "at", "amount"], name="usage_by_account"),
        ),
        migrations.AddConstraint(
            model_name="usage",
            constraint=models.UniqueConstraint(fields=("item_id", "account"), name="an_item_is_counted_once"),
        ),
        migrations.AddConstraint(
            model_name="usage",
            constraint=models.CheckConstraint(condition=models.Q(("amount__gte", 0)), name="usage_gives_nothing_back"),
        ),
    ]
