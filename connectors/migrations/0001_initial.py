import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import connectors.models.declared


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("trust", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Connection",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("service", models.SlugField(db_index=False, max_length=100)),
                ("agents", models.JSONField(default=list)),
                ("scopes", models.JSONField(default=list)),
                ("issued_for", models.CharField(max_length=64)),
                ("sealed_tokens", models.TextField(blank=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("connected_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("connected_by", models.CharField(max_length=254)),
                (
                    "member",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="connections",
                        to="trust.member",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="connections", to="trust.workspace"
                    ),
                ),
            ],
            options={
                "verbose_name": "connected account",
            },
        ),
        migrations.CreateModel(
            name="Plugin",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("connectors.connection",),
        ),
        migrations.CreateModel(
            name="Connector",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_key", models.CharField(blank=True, editable=False, max_length=500)),
                ("file_values", models.JSONField(default=dict, editable=False)),
                ("name", models.SlugField(db_index=False, max_length=100)),
                ("options", models.JSONField(blank=True, default=dict)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="connectors",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ConsentRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("service", models.SlugField(db_index=False, max_length=100)),
                ("agent_slug", models.CharField(blank=True, max_length=100, verbose_name="agent")),
                ("asked", models.CharField(blank=True, max_length=254)),
                ("scopes", models.JSONField(default=list)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("granted", "Granted"),
                            ("declined", "Declined"),
                            ("timed_out", "Timed Out"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="open",
                        max_length=20,
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "member",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="consent_requests",
                        to="trust.member",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="consent_requests",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Execution",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("item_id", models.BigIntegerField(unique=True)),
                ("run_id", models.UUIDField(null=True)),
                ("action_id", models.CharField(max_length=200)),
                ("input", models.JSONField()),
                ("before", models.JSONField(null=True)),
                ("sensitive", models.JSONField(default=list)),
                ("agent_slug", models.CharField(blank=True, max_length=100)),
                ("on_behalf_of", models.CharField(blank=True, max_length=254)),
                ("run_by", models.CharField(choices=[("server", "Server"), ("caller", "Caller")], max_length=10)),
                ("repeatable", models.BooleanField(default=False)),
                ("idempotency_key", models.UUIDField(default=uuid.uuid4)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("ready", "Ready"),
                            ("awaiting_consent", "Awaiting Consent"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("unknown", "Unknown"),
                            ("revoked", "Revoked"),
                        ],
                        default="ready",
                        max_length=20,
                    ),
                ),
                ("due_at", models.DateTimeField(null=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("may_have_run", models.BooleanField(default=False)),
                ("called_off", models.BooleanField(default=False)),
                ("claim_digest", models.CharField(blank=True, max_length=64)),
                ("result", models.JSONField(null=True)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                ("resolved_by", models.CharField(blank=True, max_length=254)),
                ("resolution", models.TextField(blank=True)),
                (
                    "consent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="executions",
                        to="connectors.consentrequest",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="executions",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_key", models.CharField(blank=True, editable=False, max_length=500)),
                ("file_values", models.JSONField(default=dict, editable=False)),
                ("slug", models.SlugField(db_index=False, max_length=100)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("kind", models.CharField(max_length=200)),
                ("config", models.JSONField(blank=True, default=dict)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sources",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SourceCursor",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=64)),
                ("value", models.JSONField()),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="cursors",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_key", models.CharField(blank=True, editable=False, max_length=500)),
                ("file_values", models.JSONField(default=dict, editable=False)),
                ("url", models.CharField(max_length=2000)),
                (
                    "secret",
                    models.CharField(help_text="NAME, for the variable COUNTERSIGN_SECRET_NAME.", max_length=100),
                ),
                (
                    "events",
                    models.JSONField(
                        default=connectors.models.declared.every_event, help_text="Event names; * matches anything."
                    ),
                ),
                (
                    "agent",
                    models.CharField(
                        blank=True, help_text="An agent's slug, to hear only of its items.", max_length=100
                    ),
                ),
                ("enabled", models.BooleanField(default=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="webhooks", to="trust.workspace"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ActionDefinition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_key", models.CharField(blank=True, editable=False, max_length=500)),
                ("file_values", models.JSONField(default=dict, editable=False)),
                ("action_id", models.CharField(max_length=200, verbose_name="action id")),
                ("name", models.CharField(blank=True, max_length=200)),
                ("description", models.TextField(blank=True)),
                (
                    "external",
                    models.BooleanField(
                        default=True, help_text="An internal action needs no review unless a policy asks."
                    ),
                ),
                (
                    "approval_required",
                    models.BooleanField(default=False, help_text="A person reviews it whatever the rules say."),
                ),
                (
                    "repeatable",
                    models.BooleanField(default=False, help_text="Only where the receiver honours Idempotency-Key."),
                ),
                ("summary", models.CharField(blank=True, help_text="Such as: Refund {{input.amount}}", max_length=500)),
                ("input_schema", models.JSONField(blank=True, default=dict)),
                ("sensitive", models.JSONField(blank=True, default=list)),
                (
                    "cost_field",
                    models.CharField(blank=True, help_text="The input field that is its cost in USD.", max_length=200),
                ),
                (
                    "http",
                    models.JSONField(
                        blank=True, help_text="Without this, the agent runs the action itself.", null=True
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="actions",
                        to="trust.workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "action",
                "constraints": [models.UniqueConstraint(fields=("workspace", "action_id"), name="one_action_per_id")],
            },
        ),
        migrations.AddConstraint(
            model_name="connection",
            constraint=models.UniqueConstraint(fields=("service", "member"), name="one_grant_per_member"),
        ),
        migrations.AddConstraint(
            model_name="connection",
            constraint=models.UniqueConstraint(
                condition=models.Q(("member", None)), fields=("workspace", "service"), name="one_shared_grant"
            ),
        ),
        migrations.AddConstraint(
            model_name="connector",
            constraint=models.UniqueConstraint(fields=("workspace", "name"), name="one_connector_per_name"),
        ),
        migrations.AddConstraint(
            model_name="consentrequest",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "open")),
                fields=("service", "agent_slug", "member"),
                name="one_open_consent_request",
            ),
        ),
        migrations.AddConstraint(
            model_name="consentrequest",
            constraint=models.UniqueConstraint(
                condition=models.Q(("member", None), ("status", "open")),
                fields=("workspace", "service", "agent_slug"),
                name="one_open_shared_consent_request",
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="executions_due"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("consent__isnull", False)), fields=["consent"], name="executions_by_consent"
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("status", "awaiting_consent")), fields=["consent"], name="executions_parked"
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("resolved_by", ""), ("status__in", ["failed", "unknown"])),
                fields=["workspace"],
                name="executions_in_trouble",
            ),
        ),
        migrations.AddConstraint(
            model_name="execution",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("status__in", ["ready", "running"]), _negated=True),
                    ("due_at__isnull", False),
                    _connector="OR",
                ),
                name="the_sweep_finds_every_live_execution",
            ),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(fields=("workspace", "slug"), name="one_source_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="sourcecursor",
            constraint=models.UniqueConstraint(fields=("workspace", "key"), name="one_cursor_per_key"),
        ),
    ]
