# Create a Slack app from this manifest. First put your own address and workspace slug in request_url.
display_information:
  name: Countersign
  description: Approve or reject what your AI agents want to do.
  background_color: "#4f55d6"
features:
  app_home:
    messages_tab_enabled: true
    messages_tab_read_only_enabled: true
  bot_user:
    display_name: Countersign
oauth_config:
  scopes:
    bot:
      - chat:write         # post and update messages, and refuse in private
      - chat:write.public  # post in a public channel without an invitation
      - users:read         # learn who pressed a button
      - users:read.email   # match them to a member by address
settings:
  interactivity:
    is_enabled: true
    request_url: https://approvals.example.com/channels/slack/default/interactions
  org_deploy_enabled: false
  socket_mode_enabled: false
  token_rotation_enabled: false
