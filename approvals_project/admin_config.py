from django.contrib.admin import apps


class AdminConfig(apps.AdminConfig):
    default_site = "approvals_project.admin_site.Site"
