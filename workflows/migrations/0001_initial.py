import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("reviews", "0001_initial"),
        ("trust", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Mission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_key", models.CharField(blank=True, editable=False, max_length=500)),
                ("file_values", models.JSONField(default=dict, editable=False)),
                ("slug", models.SlugField(db_index=False, max_length=100)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("goal", models.TextField(blank=True)),
                (
                    "agent",
                    models.CharField(
                        blank=True, help_text="An agent's slug. Blank lets any agent start it.", max_length=100
                    ),
                ),
                ("startable_by", models.JSONField(blank=True, default=list)),
                (
                    "autonomy_level",
                    models.PositiveSmallIntegerField(default=1, help_text="From 1 to 5, in place of the agent's own."),
                ),
                ("active", models.BooleanField(default=True)),
                ("archived", models.BooleanField(default=False, editable=False)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="missions",
                        to="trust.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["slug"],
            },
        ),
        migrations.CreateModel(
            name="ReceivedEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sender", models.CharField(max_length=254)),
                ("dedup_key", models.CharField(max_length=255)),
                ("request_digest", models.CharField(max_length=64)),
                ("outcome", models.JSONField(default=dict)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="received_events",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("slug", models.CharField(max_length=100)),
                ("plan", models.JSONField(default=list)),
                ("input", models.JSONField(default=dict)),
                ("trigger", models.JSONField(default=dict)),
                ("agent_slug", models.CharField(blank=True, max_length=100, verbose_name="agent")),
                ("autonomy_level", models.PositiveSmallIntegerField(null=True)),
                ("started_by", models.CharField(blank=True, max_length=254)),
                ("on_behalf_of", models.CharField(blank=True, max_length=254)),
                ("dedup_key", models.CharField(blank=True, max_length=255)),
                ("request_digest", models.CharField(blank=True, max_length=64)),
                ("workspace_sha", models.CharField(max_length=64)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("awaiting_review", "Awaiting Review"),
                            ("awaiting_input", "Awaiting Input"),
                            ("awaiting_consent", "Awaiting Consent"),
                            ("needs_attention", "Needs Attention"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="running",
                        max_length=20,
                    ),
                ),
                ("position", models.PositiveIntegerField(default=0)),
                ("due_at", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "mission",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="workflows.mission",
                    ),
                ),
                (
                    "waiting_on",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviews.reviewitem",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="trust.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StepRun",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("completed", "Completed"),
                            ("skipped", "Skipped"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=10,
                    ),
                ),
                ("output", models.JSONField(null=True)),
                ("error", models.TextField(blank=True)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "item",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviews.reviewitem",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="step_runs", to="workflows.run"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Workflow",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file_key", models.CharField(blank=True, editable=False, max_length=500)),
                ("file_values", models.JSONField(default=dict, editable=False)),
                ("slug", models.SlugField(db_index=False, max_length=100)),
                (
                    "status",
                    models.CharField(
                        choices=[("active", "Active"), ("disabled", "Disabled"), ("draft", "Draft")],
                        default="active",
                        max_length=10,
                    ),
                ),
                ("definition", models.JSONField()),
                ("archived", models.BooleanField(default=False, editable=False)),
                ("next_run_at", models.DateTimeField(editable=False, null=True)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="workflows",
                        to="trust.workspace",
                    ),
                ),
            ],
            options={
                "ordering": ["slug"],
            },
        ),
        migrations.CreateModel(
            name="WorkflowVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("definition", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "workflow",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="versions",
                        to="workflows.workflow",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="version",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="runs",
                to="workflows.workflowversion",
            ),
        ),
        migrations.AddConstraint(
            model_name="mission",
            constraint=models.UniqueConstraint(fields=("workspace", "slug"), name="one_mission_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="mission",
            constraint=models.CheckConstraint(
                condition=models.Q(("autonomy_level__range", (1, 5))), name="mission_level_is_1_to_5"
            ),
        ),
        migrations.AddConstraint(
            model_name="receivedevent",
            constraint=models.UniqueConstraint(
                fields=("workspace", "sender", "dedup_key"), name="one_event_per_dedup_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="steprun",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "failed"), _negated=True),
                fields=("run", "position"),
                name="a_step_repeats_only_after_failing",
            ),
        ),
        migrations.AddConstraint(
            model_name="workflow",
            constraint=models.UniqueConstraint(fields=("workspace", "slug"), name="one_workflow_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="workflowversion",
            constraint=models.UniqueConstraint(fields=("workflow", "number"), name="one_version_per_number"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["workspace", "-created_at"], name="runs_by_age"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["workspace", "slug", "-created_at"], name="runs_by_slug"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="runs_due"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("waiting_on__isnull", False)), fields=["waiting_on"], name="runs_waiting"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("dedup_key", ""), _negated=True),
                fields=("workspace", "started_by", "dedup_key"),
                name="one_run_per_dedup_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        (
                            "status__in",
                            ("running", "awaiting_review", "awaiting_input", "awaiting_consent", "needs_attention"),
                        ),
                        _negated=True,
                    ),
                    ("waiting_on__isnull", False),
                    ("due_at__isnull", False),
                    _connector="OR",
                ),
                name="the_sweep_finds_every_live_run",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("mission", None), ("version__isnull", False)),
                    models.Q(("mission__isnull", False), ("version", None)),
                    _connector="OR",
                ),
                name="run_is_of_a_workflow_or_a_mission",
            ),
        ),
    ]
