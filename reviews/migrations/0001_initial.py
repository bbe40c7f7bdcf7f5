import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import reviews.models.items
import reviews.models.names


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("connectors", "0001_initial"),
        ("trust", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="StreamCursor",
            fields=[
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="stream_cursor",
                        serialize=False,
                        to="trust.workspace",
                    ),
                ),
                ("seq", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="ReviewItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("action", "Action"),
                            ("workflow", "Workflow"),
                            ("mission", "Mission"),
                            ("request", "Request"),
                        ],
                        max_length=10,
                    ),
                ),
                ("title", models.CharField(max_length=300)),
                ("agent_slug", models.CharField(blank=True, max_length=100, verbose_name="agent")),
                ("started_by", models.CharField(blank=True, max_length=254)),
                ("on_behalf_of", models.CharField(blank=True, max_length=254)),
                ("run_id", models.UUIDField(null=True)),
                ("action_id", models.CharField(blank=True, max_length=200, verbose_name="action")),
                (
                    "run_by",
                    models.CharField(blank=True, choices=[("server", "Server"), ("caller", "Caller")], max_length=10),
                ),
                ("destination", models.TextField(blank=True)),
                ("external", models.BooleanField(default=False)),
                ("input", models.JSONField(default=dict)),
                ("original_input", models.JSONField(null=True)),
                ("context", models.JSONField(default=dict)),
                ("sensitive", models.JSONField(default=list)),
                ("salt", models.CharField(default=reviews.models.items.new_salt, max_length=32)),
                ("version", models.PositiveIntegerField(default=1)),
                ("input_digest", models.CharField(max_length=64)),
                ("state", models.JSONField(null=True)),
                ("confidence", models.FloatField(null=True)),
                ("rationale", models.TextField(blank=True)),
                ("approval_required", models.BooleanField(default=False)),
                ("autonomy_level", models.PositiveSmallIntegerField(null=True)),
                ("dedup_key", models.CharField(blank=True, max_length=255)),
                ("request_digest", models.CharField(blank=True, max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("workspace_sha", models.CharField(max_length=64)),
                ("judged_sha", models.CharField(max_length=64)),
                ("verdict", models.CharField(default="review", max_length=10)),
                ("verdict_reason", models.TextField(blank=True)),
                ("requirements", models.JSONField(default=list)),
                ("approvers", reviews.models.names.NameListField(default=list)),
                ("open_to_all", models.BooleanField(default=False)),
                ("problems", models.JSONField(default=dict)),
                ("flags", models.JSONField(default=list)),
                ("notify", models.JSONField(default=list)),
                ("expires_at", models.DateTimeField(null=True)),
                ("on_expire", models.CharField(default="expire", max_length=10)),
                ("escalate_at", models.DateTimeField(null=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("changes_requested", "Changes Requested"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("voters", reviews.models.names.NameListField(default=list)),
                ("snoozed_until", models.DateTimeField(null=True)),
                ("decided_at", models.DateTimeField(null=True)),
                ("decided_by", models.CharField(blank=True, max_length=254)),
                ("decided_by_type", models.CharField(blank=True, max_length=10)),
                ("decided_via", models.CharField(blank=True, max_length=20)),
                ("decision_reason", models.TextField(blank=True)),
                ("decision_data", models.JSONField(null=True)),
                ("override", models.BooleanField(default=False)),
                ("reply", models.TextField(blank=True)),
                (
                    "assigned_to",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assigned_items",
                        to="trust.member",
                    ),
                ),
                (
                    "covered_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="covers",
                        to="reviews.reviewitem",
                    ),
                ),
                (
                    "execution",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="connectors.execution",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="items",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("input_digest", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "member",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="trust.member",
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links",
                        to="reviews.reviewitem",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ItemVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField()),
                ("input", models.JSONField()),
                ("replaced_by", models.CharField(max_length=254)),
                ("replaced_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="earlier_versions",
                        to="reviews.reviewitem",
                    ),
                ),
            ],
            options={
                "ordering": ["version"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "channel",
                    models.CharField(
                        choices=[("email", "Email"), ("slack", "Slack"), ("webhook", "Webhook")], max_length=10
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("new", "Approval needed"),
                            ("changed", "Changed, approval needed"),
                            ("escalated", "Escalated to you"),
                            ("assigned", "Assigned to you"),
                            ("reminder", "Reminder"),
                            ("update", "Message update"),
                            ("refusal", "Private refusal"),
                            ("consent", "Account needed"),
                            ("suspension", "Rule suspended"),
                            ("trouble", "Channel failing"),
                            ("event", "Event"),
                        ],
                        max_length=12,
                    ),
                ),
                ("target", models.TextField(verbose_name="to")),
                ("queue", models.CharField(max_length=40)),
                ("version", models.PositiveIntegerField(null=True)),
                ("detail", models.JSONField(default=dict)),
                ("key", models.UUIDField(default=uuid.uuid4)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="created")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("skipped", "Skipped"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(default=django.utils.timezone.now, null=True, verbose_name="next attempt"),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("attempted_at", models.DateTimeField(null=True, verbose_name="last attempt")),
                ("error", models.TextField(blank=True)),
                ("skipped_because", models.CharField(blank=True, max_length=200)),
                ("receipt", models.CharField(blank=True, max_length=300)),
                ("remind_at", models.DateTimeField(null=True)),
                (
                    "event",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="trust.auditevent",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="trust.member",
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="deliveries",
                        to="connectors.webhook",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="trust.workspace",
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="reviews.reviewitem",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", models.CharField(max_length=254)),
                ("text", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="comments", to="reviews.reviewitem"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="SlackAccount",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("team_id", models.CharField(max_length=40)),
                ("user_id", models.CharField(max_length=40)),
                ("email", models.CharField(max_length=254)),
                ("checked_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slack_accounts",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SlackClick",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("team_id", models.CharField(max_length=40)),
                ("user_id", models.CharField(max_length=40)),
                ("channel_id", models.CharField(max_length=40)),
                ("action_ts", models.CharField(max_length=40)),
                ("action", models.CharField(max_length=10)),
                ("input_digest", models.CharField(max_length=64)),
                ("reason", models.TextField(blank=True)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now, null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                (
                    "item",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slack_clicks",
                        to="reviews.reviewitem",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField()),
                (
                    "action",
                    models.CharField(
                        choices=[("approve", "Approve"), ("reject", "Reject"), ("request_changes", "Request Changes")],
                        max_length=20,
                    ),
                ),
                ("voter", models.CharField(max_length=254)),
                ("seat", models.CharField(max_length=254)),
                ("names", models.JSONField(default=list)),
                ("override", models.BooleanField(default=False)),
                ("via", models.CharField(max_length=20)),
                ("reason", models.TextField(blank=True)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="votes", to="reviews.reviewitem"
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="votes",
                        to="trust.member",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddIndex(
            model_name="reviewitem",
            index=models.Index(fields=["workspace", "status", "-id"], name="items_by_status"),
        ),
        migrations.AddIndex(
            model_name="reviewitem",
            index=models.Index(fields=["workspace", "action_id", "-id"], name="items_by_action"),
        ),
        migrations.AddIndex(
            model_name="reviewitem",
            index=models.Index(fields=["workspace", "created_at"], name="items_by_age"),
        ),
        migrations.AddIndex(
            model_name="reviewitem",
            index=models.Index(fields=["workspace", "-decided_at", "-id"], name="items_by_decision"),
        ),
        migrations.AddIndex(
            model_name="reviewitem",
            index=models.Index(
                condition=models.Q(("status__in", ("pending", "changes_requested"))),
                fields=["expires_at"],
                name="items_by_deadline",
            ),
        ),
        migrations.AddIndex(
            model_name="reviewitem",
            index=models.Index(
                condition=models.Q(("escalate_at__isnull", False)), fields=["escalate_at"], name="items_by_escalation"
            ),
        ),
        migrations.AddIndex(
            model_name="reviewitem",
            index=models.Index(
                condition=models.Q(("status__in", ("pending", "changes_requested"))),
                fields=["workspace", "agent_slug", "request_digest"],
                name="open_items",
            ),
        ),
        migrations.AddIndex(
            model_name="reviewitem",
            index=models.Index(condition=models.Q(("run_id__isnull", False)), fields=["run_id"], name="items_by_run"),
        ),
        migrations.AddIndex(
            model_name="reviewitem",
            index=models.Index(
                condition=models.Q(("assigned_to__isnull", False)), fields=["assigned_to"], name="items_by_assignee"
            ),
        ),
        migrations.AddIndex(
            model_name="reviewitem",
            index=models.Index(
                condition=models.Q(("covered_by__isnull", False)), fields=["covered_by"], name="items_by_cover"
            ),
        ),
        migrations.AddConstraint(
            model_name="reviewitem",
            constraint=models.UniqueConstraint(
                condition=models.Q(("dedup_key", ""), _negated=True),
                fields=("workspace", "agent_slug", "kind", "dedup_key"),
                name="one_item_per_dedup_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="reviewitem",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("dedup_key", ""),
                    ("status__in", ("pending", "changes_requested")),
                    models.Q(("request_digest", ""), _negated=True),
                ),
                fields=("workspace", "agent_slug", "kind", "request_digest"),
                name="one_open_item_per_equal_request",
            ),
        ),
        migrations.AddConstraint(
            model_name="reviewitem",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("decided_at", None), ("status", "pending")),
                    models.Q(models.Q(("status", "pending"), _negated=True), ("decided_at__isnull", False)),
                    _connector="OR",
                ),
                name="an_answer_has_its_decision",
            ),
        ),
        migrations.AddConstraint(
            model_name="reviewitem",
            constraint=models.CheckConstraint(
                condition=models.Q(("execution", None), ("status", "approved"), _connector="OR"),
                name="only_an_approval_runs",
            ),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.UniqueConstraint(fields=("item", "input_digest", "member"), name="one_link_per_person"),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.UniqueConstraint(
                condition=models.Q(("member", None)), fields=("item", "input_digest"), name="one_shared_link"
            ),
        ),
        migrations.AddConstraint(
            model_name="itemversion",
            constraint=models.UniqueConstraint(fields=("item", "version"), name="one_input_per_version"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["workspace", "-id"], name="deliveries_newest_first"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("member__isnull", False)), fields=["member", "-id"], name="deliveries_by_member"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at", "queue"], name="deliveries_due"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["queue", "attempted_at"], name="deliveries_by_attempt"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("error", ""), _negated=True),
                fields=["workspace", "attempted_at"],
                name="deliveries_in_error",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("remind_at__isnull", False)), fields=["remind_at"], name="deliveries_to_remind"
            ),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("due_at__isnull", False), ("status", "pending")),
                    models.Q(models.Q(("status", "pending"), _negated=True), ("due_at", None)),
                    _connector="OR",
                ),
                name="a_pending_delivery_has_its_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="slackaccount",
            constraint=models.UniqueConstraint(fields=("workspace", "team_id", "user_id"), name="one_slack_account"),
        ),
        migrations.AddIndex(
            model_name="slackclick",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="slack_clicks_due"
            ),
        ),
        migrations.AddConstraint(
            model_name="slackclick",
            constraint=models.UniqueConstraint(fields=("item", "user_id", "action_ts"), name="one_row_per_click"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                condition=models.Q(("action", "approve")),
                fields=("item", "version", "voter"),
                name="one_approval_per_voter",
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                condition=models.Q(("action", "approve")),
                fields=("item", "version", "seat"),
                name="one_approval_per_seat",
            ),
        ),
    ]
